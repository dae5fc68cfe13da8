package health

import (
	"fmt"
	"strings"
	"testing"
)

// madeUp is a custom resource at its second generation.
func madeUp(spec, status string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: x, generation: 2}, spec: {%s}, status: {%s}}",
		spec, status)
}

// listed turns "Ready=False; reason: Broken" and the like into a field "conditions".
func listed(conditions ...string) string {
	var entries []string
	for _, text := range conditions {
		head, rest, _ := strings.Cut(text, ";")
		kind, status, _ := strings.Cut(head, "=")
		entries = append(entries, fmt.Sprintf("{type: %s, status: '%s', %s}", kind, status, rest))
	}
	return "conditions: [" + strings.Join(entries, ", ") + "]"
}

func TestCustomConditions(t *testing.T) {
	with := func(name, want string, conditions ...string) judgement {
		return given(name, want, madeUp("", listed(conditions...)))
	}
	const ready = "Ready=True"
	check(t, []judgement{
		with("an error beside ready", `failed; blocked: its condition SyncError is True \(Denied\): no access`,
			ready, "SyncError=True; reason: Denied, message: no access"),
		with("an error that is over", "healthy", "SyncError=False; reason: SyncFailed"),
		with("an error without a status", "failed; blocked: .*", "SpecError="),
		with("ready without a status", "progressing; waiting: .*", "Ready="),
		with("a failure first in the type", "failed; blocked: .*", "FailedScheduling=True"),
		with("a failure as the subject", "healthy", "FailureDomainsReady=True", "ErrorPageConfigured=True"),
		with("errors that are present", "failed; blocked: .*", "ErrorsPresent=True"),
		with("a double negative", "healthy", "NoErrors=True", "NoSyncFailure=True"),
		with("a double negative that is false", "progressing; waiting: .*", "NoErrors=False"),
		with("a reason that contradicts its type", "healthy; waiting: .*", "ScaleFailed=True; reason: AllReplicasAvailable"),
		with("degraded", "progressing; waiting: .*Degraded is True", "Available=True", "Degraded=True"),
		with("degraded by an error", "failed; blocked: .*", "Available=True", "Degraded=True; reason: ConfigError"),
		with("not ready while it is made", "progressing; waiting: .*", "NotReady=True; reason: Creating"),
		with("failed for good", "failed; certain: .*", "Failed=True"),

		with("not ready yet", "progressing; waiting: .*", "Ready=False; reason: NotReady"),
		with("not ready through an error", "failed; blocked: .*", "Ready=False; reason: InstallFailed"),
		with("an error only in the message", "failed; blocked: .*", "Ready=False; message: Failed to log in"),
		with("a negation that is part of an error", "failed; blocked: .*", "Ready=False; reason: NoCredentialsError"),
		with("an error while its database starts", "progressing; waiting: .*refused",
			"Ready=False; reason: ReconcileError, message: 'dial: connection refused'"),
		with("an error of a dependency", "progressing; waiting: .*", "Ready=False; reason: DependencyFailed"),
		with("an error during the first try", "progressing; waiting: .*no network",
			"Ready=False; reason: Creating, message: soon", "Synced=False; reason: ReconcileError, message: no network"),
		with("an error that is tried again and again", "failed; blocked: .*",
			"Ready=False; reason: BuildFailed", "Reconciling=True; reason: ProgressingWithRetry"),
		with("an invalid spec during the first try", "failed; blocked: .*", "Progressing=True", "InvalidSpec=True"),
		with("an error of low severity", "progressing; waiting: .*", "Ready=False; reason: CreateFailed, severity: Warning"),
		with("a run that is not over", "progressing; waiting: .*", "Succeeded=False; reason: Pending"),
		with("turned down", "failed; blocked: .*", "Accepted=False; reason: NoSuchClass"),
		with("not looked at yet", "progressing; waiting: .*", "Accepted=False; reason: Pending"),

		with("out of sync beside ready", "progressing; waiting: .*Synced is False", ready, "Synced=False"),
		with("a part that is not ready", "progressing; waiting: .*", ready, "CacheReady=False; reason: CacheNotReady"),
		with("a part that failed", "failed; blocked: .*", ready, "CacheDeployed=False; reason: ApplyFailed"),
		with("only parts", "progressing; waiting: .*Deployed is False", "ConfigValid=True", "Deployed=False"),
		with("a part that is off", "healthy", "StoreReady=True", "CacheReady=False; reason: Disabled", "TLSReady=False; reason: NotRequired"),
		with("a part that the whole does without", "healthy", ready, "DNSReady=False; reason: NoZones", "CacheReady=Unknown"),
		with("a part that was not chosen", "healthy", ready, "JobAvailable=False; reason: JobNotAvailable"),
		with("information", "healthy", "StoreReady=True", "CacheReady=False; severity: Info", "Upgradeable=False", "NoWarnings=False"),
		with("idle", "healthy", ready, "Active=False; reason: NotActive"),
		with("last night's backup", "healthy; waiting: .*BackupFailed.*", ready, "LastBackupSucceeded=False; reason: BackupFailed"),
		with("a backup itself", "failed; blocked: .*", "BackupFailed=True"),
		with("something optional is missing", "healthy", ready, "DashboardMissing=True"),

		with("rolling out", "progressing", "Available=True", "Progressing=True; reason: ReplicaSetUpdated"),
		with("rolled out", "healthy", "Available=True", "Progressing=True; reason: NewReplicaSetAvailable"),
		with("a finished activity", "healthy", "Available=True", "Progressing=True; reason: ProvisioningSucceeded"),
		with("a rollout given up", "failed; blocked: .*", "Available=True", "Progressing=False; reason: RolloutAborted"),
		with("an activity as the subject", "healthy", "ScalingActive=True", "ScalingLimited=True"),
		with("paused and ready", "healthy; waiting: its condition Paused is True", ready, "Paused=True"),
		with("paused and not ready", "suspended", "Ready=False", "Paused=True"),
		with("a pause hides no error", "failed; blocked: .*", "Paused=True", "Error=True"),
		with("a paused part hides nothing", "progressing; waiting: .*", "Ready=False", "UpgradesPaused=True"),
		given("an upgrade that waits for a person", "healthy; waiting: .*NeedsApproval.*",
			madeUp("", "state: UpgradePending, "+listed("PlanPending=True; reason: NeedsApproval"))),

		with("a log that ends well", "healthy", "Error=True; lastTransitionTime: T-60", "Ready=True; lastTransitionTime: T-30"),
		with("a log that ends badly", "failed; blocked: .*", "Error=True; lastTransitionTime: T-30", "Ready=True; lastTransitionTime: T-60"),
		with("a log without times", "healthy", ready, "Error=True", ready),
		with("no log", "failed; blocked: .*",
			"Error=True; lastTransitionTime: T-60", "Ready=True; lastTransitionTime: T-30", "Paused=False"),
		with("available in the middle of a rollout", "progressing",
			"Progressing=True; lastTransitionTime: T-60", "Available=True; lastTransitionTime: T-30"),
		with("an error of an earlier generation", "healthy", "Ready=True; observedGeneration: 2", "Error=True; observedGeneration: 1"),
		with("a step that is done once", "healthy", "Configured=True; observedGeneration: 1", "Deployed=True; observedGeneration: 2"),
		with("an unknown type with a plain reason", "failed; blocked: .*", "Sunk=True; reason: HullError"),
		given("a single condition", "progressing; waiting: .*", madeUp("", "condition: {type: Ready, status: 'False'}")),
		given("conditions by type", "failed; blocked: .*", madeUp("", "conditions: {ready: {status: 'False', reason: Failed}}")),
	})
}

func TestCustomParts(t *testing.T) {
	parents := func(first, second string) string {
		return madeUp("", "parents: [{parentRef: {name: a}, "+listed(first)+"}, {parentRef: {name: b}, "+listed(second)+"}]")
	}
	ready := listed("Ready=True")
	check(t, []judgement{
		given("accepted by all", "healthy", parents("Accepted=True", "Accepted=True")),
		given("turned down by one", `failed; blocked: the condition Accepted of parents\[b] is False \(NotAllowed\)`,
			parents("Accepted=True", "Accepted=False; reason: NotAllowed")),
		given("accepted before the change", "progressing",
			parents("Accepted=True; observedGeneration: 1", "Accepted=True; observedGeneration: 1")),
		given("a parent that is gone", "healthy", parents("Accepted=True; observedGeneration: 2", "Accepted=False; observedGeneration: 1")),
		given("a listener beside ready", `failed; blocked: .*listeners\[https].*`,
			madeUp("", ready+", listeners: [{name: https, "+listed("Conflicted=True")+"}]")),
		given("a member beside ready", "healthy", madeUp("", ready+", nodes: [{"+listed("Ready=False")+"}]")),
		given("a member that failed", "progressing; waiting: .*", madeUp("", "nodes: [{"+listed("Ready=False; reason: Failed")+"}]")),
		given("members by name", `failed; blocked: its zones\[east].state is Rejected: no such host`,
			madeUp("", "zones: {east: {state: Rejected, reason: no such host}, west: {state: Accepted}}")),
		given("many failed items", "healthy(; waiting: [^;]*){3}",
			madeUp("", ready+", runs: [{phase: Failed}, {phase: Error}, {state: Failed}, {state: Error}]")),
		given("the past", "healthy", madeUp("", "history: [{phase: Failed}], lastRun: {state: Failed}, previousState: Error")),
	})
}

func TestCustomFields(t *testing.T) {
	with := func(want, status string) judgement { return given(status, want, madeUp("", status)) }
	ready := listed("Ready=True")
	check(t, []judgement{
		with("failed; blocked: its state is ConfigError: no licence", "state: ConfigError, message: no licence"),
		with("failed; blocked: .*", "state: error, "+ready),
		with("failed; blocked: .*", "overallStatus: CREATE_FAILED"),
		with("failed; blocked: its job.state is FAILED: exit 1", "job: {state: FAILED, errorMessage: exit 1}"),
		with("failed; blocked: .*", "phase: Degraded"),
		with("failed; blocked: .*", "phase: Failed, message: gave up waiting"),
		with("progressing; waiting: .*", "phase: Error, message: waiting for a volume"),
		with("healthy; waiting: .*", "phase: Failed, "+listed("Ready=True; observedGeneration: 2")),
		with("healthy; waiting: .*", "phase: Running, exportStatus: Failed"),
		with("progressing", "currentState: Waiting for pods to be ready"),
		with("progressing", "state: Failing over"),
		with("healthy", "state: Completed without errors"),
		with("progressing; waiting: .*", "state: Stopped"),
		with("progressing; waiting: .*", "state: Unprovisioned"),
		with("progressing; waiting: its health is red", "phase: Ready, health: red"),
		with("failed; blocked: .*", "phase: Ready, store: {health: HEALTH_ERR}"),
		with("healthy; waiting: its health is yellow", "health: yellow"),
		with("progressing; waiting: .*", "state: Warning, reason: a backend is absent"),
		with("progressing; waiting: .*", "compliant: NonCompliant"),
		with("failed; blocked: its status reports a problem: InvalidRoute", "state: 2, reason: InvalidRoute"),
		with("progressing; waiting: its field readyToUse is false", "readyToUse: false"),
		with("healthy", "ready: false, "+ready),
		with("failed; blocked: it reports an error in error: no disk", "ready: false, error: {message: no disk}"),
		with("healthy; waiting: .*no disk", "ready: true, errorMessage: no disk"),
		with("healthy", "error: '', errors: [], failureReason: None, errorCount: 3"),
		given("stopped by its spec", "suspended", madeUp("running: false", "state: Stopped, "+listed("Ready=False"))),
		given("a job that its spec suspends", "healthy", madeUp("job: {state: suspended}", "job: {state: SUSPENDED}, podStatus: MISSING")),
	})
}

func TestCustomReplicas(t *testing.T) {
	available := listed("Available=True")
	for _, test := range []struct {
		spec, status string
		state        State
		message      string
	}{
		{"replicas: 3", "readyReplicas: 3", Healthy, "3 of 3 replicas ready"},
		{"replicas: 3", "readyReplicas: 1, phase: Running", Progressing, "1 of 3 replicas ready"},
		{"replicas: 3", "replicas: 3, updatedReplicas: 3", Progressing, "0 of 3 replicas ready"},
		{"replicas: 3", "replicas: 3, unavailableReplicas: 1", Progressing, "2 of 3 replicas ready"},
		{"replicas: 3", "replicas: 3", Healthy, ""},
		{"replicas: 3", "readyReplicas: 3, updatedReplicas: 1, " + available, Progressing, "1 of 3 replicas updated"},
		{"replicas: 3", "replicas: 4, readyReplicas: 3, updatedReplicas: 3", Progressing, "1 of 4 replicas are old"},
		{"replicas: 3, updateStrategy: {partition: 2}", "readyReplicas: 3, updatedReplicas: 1", Healthy, "3 of 3 replicas ready"},
		{"replicas: 3", "desiredReplicas: 1, readyReplicas: 1", Healthy, "1 of 1 replicas ready"},
		{"replicas: 3", "replicas: 1, readyReplicas: 1, " + listed("Ready=True"), Healthy, "ready"},
		{"", "desiredNumberScheduled: 2, numberReady: 1", Progressing, "1 of 2 pods ready"},
		{"", "racks: {a: {members: 3, readyMembers: 1}}", Progressing, "racks[a]: 1 of 3 members ready"},
		{"", "size: 3, ready: 1", Progressing, "1 of 3 members ready"},
		{"", "ready: 1/3", Progressing, "1 of 3 ready"},
		{"replicas: 0", listed("Available=False"), Healthy, "scaled to zero"},
		{"replicas: 0", listed("Ready=False; reason: SecretNotFound"), Progressing, "not ready"},
	} {
		got := Judge(Snapshot{Object: parse(t, madeUp(test.spec, test.status))})
		if got.State != test.state || got.Message != test.message {
			t.Errorf("%s | %s: got %s, %q; want %s, %q", test.spec, test.status, got.State, got.Message, test.state, test.message)
		}
	}
}

func TestCustomStatusSaysWhatItRestsOn(t *testing.T) {
	for _, test := range []struct {
		status            string
		presumed, undated bool
	}{
		{"", true, true},
		{"observedGeneration: 2, conditions: []", true, false},
		{"phase: Sailing, " + listed("Seaworthy=False", "Initialized=True"), true, true},
		{"phase: Running", false, true},
		{listed("Failed=False"), false, true},
		{"observedGeneration: '2', ready: true", false, false},
		{"observedGeneration: '8675309', ready: true", false, true},
		{"parents: [{" + listed("Accepted=True; observedGeneration: 2") + "}]", false, false},
	} {
		got := Judge(Snapshot{Object: parse(t, madeUp("", test.status))})
		if got.State != Healthy || got.Presumed != test.presumed || got.Undated != test.undated {
			t.Errorf("%s: got %s, presumed %t, undated %t", test.status, got.State, got.Presumed, got.Undated)
		}
	}
}
