package console

import (
	"regexp"
	"slices"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// heading is the top of every page about a release or a single object.
type heading struct {
	// Graph is this page's own copy, and is fit to show.
	*graph.Graph
	Tab string
	// Subject is the object that the page is about, if it is not about a release.
	Subject     manifest.ID
	RollbackURL string
	// Phase is the one that a run which is under way has come to, if that is known.
	Phase string
}

func (v *visit) headingOf(g *graph.Graph, tab string) heading {
	v.markStale(g.Stale)
	v.rules = ruleset.NewIndex(g.HealthRules)
	top := heading{Graph: new(*g), Tab: tab}
	top.Verdict = presentVerdict(g.Verdict, g.Revision)
	top.Description = v.descriptionOf(g, g.Revision)
	top.Objects = slices.Clone(g.Objects)
	for i, n := range top.Objects {
		top.Objects[i].Message = v.concealMessage(n.ID, g.Namespace, n.Message)
	}
	if g.LastFailure != nil {
		top.LastFailure = v.concealFailure(*g.LastFailure, g.Namespace)
	}
	if g.UnderWay {
		// What the run has yet to write would pass for drift.
		top.Drift = nil
		for i := range top.Objects {
			top.Objects[i].Drifted = false
		}
	}
	// The heading's own notices say more than these warnings.
	top.Problems = slices.DeleteFunc(slices.Clone(g.Problems), func(problem health.Problem) bool {
		isOfRun := problem.Reason == "RevisionPending" || problem.Reason == "CanaryRunning"
		return isOfRun && g.UnderWay || problem.Reason == "RevisionFailed" && g.LastFailure != nil
	})
	if g.Tool != graph.Landfall {
		return top
	}
	top.RollbackURL = v.offerRollback(g)
	if g.UnderWay {
		if phases, _ := v.livePhases(g); len(phases) > 0 { // The run's own page says why they cannot be read.
			top.Phase = phases[len(phases)-1].Name
		}
	}
	return top
}

func (v *visit) concealFailure(failure graph.Failure, namespace string) *graph.Failure {
	failure.Cause = v.concealStored(namespace, failure.Cause)
	if failure.Rollback != nil {
		failure.Rollback = new(*failure.Rollback)
		failure.Rollback.Cause = v.concealStored(namespace, failure.Rollback.Cause)
	}
	return &failure
}

// helmTimeout matches what Helm 3 and 4 record of a --wait that ran out.
var helmTimeout = regexp.MustCompile(`timed out waiting|context deadline exceeded`)

// presentVerdict is the one to show. Objects that are still starting after their deploy gave up on them must not pass for a
// deploy that is going well.
func presentVerdict(verdict rollout.Verdict, latest graph.Revision) rollout.Verdict {
	timedOut := latest.Status == string(record.Timeout) || latest.Status == string(helm.Failed) && helmTimeout.MatchString(latest.Description)
	if verdict == rollout.Progressing && timedOut {
		return rollout.Timeout
	}
	return verdict
}
