package execute

import (
	"context"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// outlook tells a verdict what it cannot see of the run, so that Services are judged as the run will leave them.
func (e *Executor) outlook(ctx context.Context) routing.Outlook {
	outlook := routing.Outlook{Undoing: e.plan.BestEffort, Unresolved: map[manifest.ID]bool{}}
	outlook.MoreToWrite = slices.ContainsFunc(e.tasks.All, func(t *write.Task) bool {
		return t.Rejected == nil && (t.Phase > e.current || t.IsPending())
	})
	if outlook.MoreToWrite || e.Policy.NoWait || e.plan.Prune == nil {
		return outlook
	}
	if latest := e.history.Latest; latest != nil {
		for _, problem := range latest.Problems {
			if problem.Severity == health.SeverityError && routing.IsReason(problem.Reason) {
				outlook.Unresolved[problem.Object] = true
			}
		}
	}
	outlook.Leaving = e.leaving(ctx)
	return outlook
}

// leaving returns the Services, workloads and Pods that the prune is expected to delete. The prune does not use these
// lookups, because its guards must see the cluster as it is after the verdict.
func (e *Executor) leaving(ctx context.Context) map[manifest.ID]bool {
	candidates := filter.Keep(e.plan.Leftovers, func(left plan.Leftover) bool {
		kind := left.ID.GroupKind()
		return kind == kinds.Service || kinds.RunsPods(kind) && kind != kinds.Job
	})
	timed, cancel := e.UntilTimeout(ctx)
	defer cancel()
	lookups, _ := observe.Leftovers(timed, e.Session, e.history, candidates) // The prune reports what cannot be read.
	leaving := map[manifest.ID]bool{}
	for _, left := range candidates {
		if lookup := lookups[left.ID]; lookup == nil || lookup.Live == nil || left.Guard(e.Owner, lookup.Live).MayDelete() {
			leaving[left.ID] = true
		}
	}
	return leaving
}
