package op

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/ellipsis"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/execute"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// outsideReasons are those of problems that lie with a registry, a node, a provider or the traffic, and not with the input.
var outsideReasons = []string{
	"ErrImagePull", "Pulling",
	"Unschedulable", "SchedulerError", "SchedulingGated", "Evicted", "Preempted", "Terminated", "NodeShutdown", "NodeLost",
	"FailedCreatePodSandBox", "NetworkNotReady", "FailedAttachVolume", "FailedMapVolume",
	"ProvisioningFailed", "ExternalProvisioning", "Provisioning", "FailedBinding",
	"NoAddress", "SyncLoadBalancerFailed",
	"CheckInconclusive",
	execute.ReasonOutage,
}

var (
	// A controller's pods are refused for good by a policy. These refusals are by something that is down, full or missing.
	passingRefusal = regexp.MustCompile(`failed calling webhook|(exceeded|status unknown for) quota|not found|no PriorityClass with name`)
	// The kubelet says so of a key that an existing ConfigMap or Secret lacks.
	missingKey = regexp.MustCompile(`couldn't find key \S+ in (ConfigMap|Secret) ([^/\s]+)/(\S+)|references non-existent \w+ key`)
)

// CanPass reports whether the same input could succeed later, with no change to it. It takes what a run returned, or
// with a nil result the error of loading the input.
func CanPass(result *rollout.Result, err error) bool {
	// The verdict comes first: an outage that also kept the run from recording a crash does not make the crash pass.
	problems := filter.Keep(decisive(result), func(problem health.Problem) bool { return err == nil || !execute.IsError(problem) })
	// An object that is only late may be waiting for one that has a problem.
	telling := filter.Keep(problems, func(problem health.Problem) bool {
		return problem.Reason != "Timeout" && problem.Reason != health.ReasonOverdue
	})
	if len(telling) > 0 {
		return !slices.ContainsFunc(telling, func(problem health.Problem) bool { return !problemCanPass(result, problem) })
	}
	return len(problems) == 0 && err != nil && errorCanPass(err)
}

func problemCanPass(result *rollout.Result, problem health.Problem) bool {
	switch problem.Reason {
	case health.ReasonRefused:
		return passingRefusal.MatchString(problem.Message) && !strings.Contains(problem.Message, "denied the request")
	case "CreateContainerConfigError", "FailedMount":
		// What the pod needs may yet be made by someone else, unless the release itself has it.
		if match := missingKey.FindStringSubmatch(problem.Message); match != nil {
			id := manifest.ID{Kind: match[1], Namespace: match[2], Name: match[3]}
			return id.Name != "" && !slices.ContainsFunc(result.Objects, func(object rollout.ObjectResult) bool { return object.ID == id })
		}
		return problem.Reason == "FailedMount" || strings.Contains(problem.Message, "not found")
	case "CheckUnanswered":
		// A check of no object is a query, and then it is Prometheus that did not answer.
		return problem.Object == manifest.ID{}
	}
	return slices.Contains(outsideReasons, problem.Reason)
}

// errorCanPass is true of all but a mistake in the input, and what only a person can put right. An error that is not known
// is tried again, since that does less harm than to hold a good input.
func errorCanPass(err error) bool {
	is := func(target error) bool { return errors.Is(err, target) }
	_, lacksNamespace := errors.AsType[engine.NoNamespaceError](err)
	if is(kube.ErrUnreachable) || is(kube.ErrBrokenAPI) || lacksNamespace {
		return true
	}
	return !Invalid.Matches(err) && !slices.ContainsFunc([]error{engine.ErrPruneLimit, release.ErrRecordNewer, release.ErrRecordDamaged}, is)
}

// decisive returns the problems that made a verdict bad.
func decisive(result *rollout.Result) []health.Problem {
	if result == nil || result.Verdict != rollout.Failed && result.Verdict != rollout.Timeout {
		return nil
	}
	return filter.Keep(result.Problems, func(problem health.Problem) bool { return problem.Severity == health.SeverityError })
}

// Cause says in one line why a run failed, or nothing if it did not. A run has taken the secrets out of what it returns.
func Cause(result *rollout.Result, err error) string {
	cause := ""
	inputErrors, _ := errors.AsType[manifest.Errors](err)
	switch problems := decisive(result); {
	case len(problems) > 0 && (err == nil || !execute.IsError(problems[0])):
		cause = describe(result, problems[0])
	case len(inputErrors) > 1:
		cause = fmt.Sprintf("%s (and %d more)", firstLine(inputErrors[0].Error()), len(inputErrors)-1)
	case err != nil:
		cause = firstLine(err.Error())
	case result != nil && (result.Verdict == rollout.Failed || result.Verdict == rollout.Timeout):
		cause = "the verdict is " + string(result.Verdict)
	}
	if result != nil && result.Rollback != nil {
		undone := &rollout.Result{Verdict: result.Rollback.Verdict, Objects: result.Rollback.Objects, Problems: result.Rollback.Problems}
		if why := Cause(undone, nil); why != "" {
			cause = cmp.Or(cause, "the run failed") + "; its rollback failed too: " + why
		}
	}
	return cause
}

func describe(result *rollout.Result, problem health.Problem) string {
	line := firstLine(problem.Message)
	if problem.Object == (manifest.ID{}) {
		return line
	}
	line = problem.Object.Short() + ": " + line
	for _, object := range result.Objects {
		if object.ID == problem.Object && object.Hook != "" {
			return object.Hook + " hook " + line
		}
	}
	return line
}

func firstLine(text string) string {
	const mostBytes = 500
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return ellipsis.After(line, mostBytes)
}
