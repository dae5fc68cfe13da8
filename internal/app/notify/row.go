package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/rollout"
)

// row is a release as every format tells it.
type row struct {
	Release
	outcome outcome
	cause   string
}

func rowOf(release Release, isInterrupted bool) row {
	r := row{Release: release, outcome: errored, cause: release.Error}
	result := cmp.Or(release.Result, &rollout.Result{})
	switch {
	case result.Verdict == rollout.Failed:
		r.outcome, r.cause = failed, cmp.Or(causeOf(result), release.Error)
	case result.Verdict == rollout.Timeout:
		r.outcome, r.cause = timedOut, cmp.Or(causeOf(result), release.Error, unfinished(result))
	case release.Skipped != "":
		r.outcome, r.cause = skipped, release.Skipped
	case release.Error == "" && result.Verdict == rollout.Healthy:
		r.outcome = healthy
	case release.Error == "" && result.Verdict == rollout.Unknown:
		r.outcome = unchecked
	case isInterrupted:
		r.outcome, r.cause = interrupted, ""
	}
	return r
}

// causeOf falls back on a warning, which is all that some timeouts have.
func causeOf(result *rollout.Result) string {
	switch {
	case slices.ContainsFunc(result.Problems, func(p health.Problem) bool { return p.Severity == health.SeverityError }):
		return op.Cause(result, nil)
	case len(result.Problems) > 0:
		return describe(result.Problems[0])
	}
	return ""
}

func describe(problem health.Problem) string {
	if problem.Object.Name == "" {
		return problem.Message
	}
	return problem.Object.Short() + ": " + problem.Message
}

func unfinished(result *rollout.Result) string {
	for _, object := range result.Objects {
		if object.Health == health.Progressing || object.Health == health.Terminating {
			return fmt.Sprintf("%s is still %s: %s", object.ID.Short(), object.Health, object.Message)
		}
	}
	return ""
}

// name is a release's, with where it runs.
func (r row) name() string {
	name := cmp.Or(r.Name, "manifests")
	if r.Namespace != "" {
		name = r.Namespace + "/" + name
	}
	if r.Cluster != "" {
		name += " on " + r.Cluster
	}
	return oneLine(name, 200)
}

// ending is the outcome with what followed it, as in "failed, rolled back to revision 3, held".
func (r row) ending() string {
	words := []string{r.outcome.String()}
	switch result := cmp.Or(r.Result, &rollout.Result{}); {
	case result.Rollback == nil && result.Revision > 0 && r.outcome >= unchecked:
		words = append(words, fmt.Sprint("revision ", result.Revision))
	case result.Rollback == nil:
	case result.Rollback.Verdict != rollout.Healthy && (result.Rollback.Verdict != rollout.Unknown || r.Error != ""):
		words = append(words, "and the rollback did not succeed")
	case result.Rollback.Revision == 0:
		words = append(words, "rolled back")
	default:
		words = append(words, fmt.Sprint("rolled back to revision ", result.Rollback.Revision))
	}
	if r.State != "" && r.State != r.outcome.word() {
		words = append(words, r.State)
	}
	return oneLine(strings.Join(words, ", "), 200)
}

func (r row) line() string { return strings.TrimSuffix(r.name()+": "+r.ending()+": "+r.cause, ": ") }
