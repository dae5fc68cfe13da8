package health

import "strings"

// wordSet holds words in lower case.
type wordSet map[string]bool

func newWordSet(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// The words that controllers use in the types and reasons of conditions, and in fields such as phase. They are listed,
// and not guessed from an ending, because "Serving" is as final as "Starting" is not.
var (
	// readinessWords say that something works. A condition that ends in one is expected to become true.
	readinessWords = newWordSet(`ready available healthy synced synchronized reconciled valid accepted admitted programmed
		established uptodate`)
	goodWords = newWordSet(`succeeded success successful successfully complete completed done finished ok okay green good
		running active online up operational serving live alive stable steady normal deployed installed applied configured
		provisioned bound attached connected reachable resolved issued released promoted validated verified passed approved
		exists present enabled enforced compliant published insync idle current latest expected pass`)
	// finishingWords end the activity that stands before them, as in "ProvisioningSucceeded".
	finishingWords = newWordSet(`succeeded success successful successfully complete completed done finished ready ok healthy`)
	// endingWords say only that something is over. The reason of such a condition says how it went.
	endingWords = newWordSet(`complete completed done finished`)
	// milestoneWords are good as a state. As a condition they are only the first of several steps.
	milestoneWords = newWordSet(`created initialized initialised launched registered scheduled started bootstrapped generated`)
	busyWords      = newWordSet(`pending progressing progress inprogress reconciling creating provisioning initializing initialising
		init updating upgrading installing deploying starting restarting scaling resizing waiting wait awaiting queued scheduling
		preparing configuring applying syncing synchronizing issuing building bootstrapping restoring recovering migrating rolling
		promoting finalizing finalising verifying validating launching connecting attaching binding importing cloning pulling
		downloading loading modifying rebooting resuming pausing suspending stopping draining deleting terminating uninstalling
		submitted requested rebalancing expanding unpacking retry retrying planning registering inspecting`)
	unreadyWords = newWordSet(`notready unready unavailable unhealthy degraded unreachable unresponsive unschedulable unsynced
		outofsync outdated stale unresolved unbound disconnected offline down red missing notfound unknown incomplete partial
		partially insufficient blocked orphan orphaned lost timeout timedout recoverable backoff mismatch noncompliant
		inconclusive unstable unmet unsatisfied stuck violation violations violated conflict conflicts
		inconsistent impaired abnormal evicted`)
	// circumstanceWords are those of unreadyWords that a resource may well live with, as in "OptionalSecretMissing".
	circumstanceWords = newWordSet(`missing notfound outdated stale mismatch unknown blocked`)
	failureWords      = newWordSet(`failed fail fails failing failure failures error errors errored err fatal faulted broken crashed
		crash crashing crashloop stalled terminal irrecoverable unrecoverable aborted abort cancelled canceled exceeded exhausted
		expired revoked denied forbidden unauthorized unable cannot unsuccessful critical corrupt corrupted exception
		irreconcilable unauthenticated faulty dead killed`)
	// rejectionWords say that the spec is wrong, which no amount of waiting mends.
	rejectionWords = newWordSet(`invalid rejected rejection misconfigured misconfiguration malformed unsupported conflicted
		bad incorrect illegal`)
	warningWords = newWordSet(`warning warnings warn yellow amber orange`)
	pausedWords  = newWordSet(`paused suspended hibernated hibernating`)
	stoppedWords = newWordSet(`stopped halted shutdown off terminated`)
	// unusedWords say that a feature is off, and optionalWords do so after a negation, as in "NotRequired".
	unusedWords   = newWordSet(`disabled inactive skipped unmanaged unused removed ignored optional excluded`)
	optionalWords = newWordSet(`applicable required requested needed enabled configured managed specified defined used supported`)
	negations     = newWordSet(`no not non without never`)
	// patientWords say that the controller expects an error to pass.
	patientWords = newWordSet(`waiting awaiting pending retry retrying recoverable transient temporary dependency dependencies`)
	// sideWords name what goes on beside a resource's own job. A backup that failed last night must not roll a deploy back.
	sideWords = newWordSet(`backup backups snapshot snapshots archiving telemetry metrics monitoring alert alerts deprecated
		deprecation warning warnings advisory upgradeable upgradable migratable deletion license licence`)
	// elsewhenWords mark a field that is about the past or about a wish, and not about the present.
	elsewhenWords = newWordSet(`last previous prev prior old history desired target expected requested next initial`)
)

// passingPhrases mark an error that is usual while things start, and that the controller's next try may not meet.
var passingPhrases = []string{
	"waiting", "wait for", "not ready", "not yet", "yet to", "in progress", "try again", "has been modified",
	"connection refused", "no such host", "no endpoints", "i/o timeout", "context deadline exceeded", "too many requests",
}
