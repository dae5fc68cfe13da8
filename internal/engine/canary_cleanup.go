package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// removeEarlierCanaries removes the copies that other runs have left beside the plan's Deployments, or for its release.
// It looks beside the run's dry runs, so that a run which finds none takes no longer. Call wait before the run ends.
func (r *run) removeEarlierCanaries(ctx context.Context, p plan.Plan) (wait func()) {
	if r.in.Options.DryRun || r.changesNothing || len(p.Errors) > 0 {
		return func() {}
	}
	var tracked []manifest.ID
	for _, w := range p.Writes() {
		if w.Live != nil {
			tracked = append(tracked, w.ID)
		}
	}
	release := ""
	if latest := r.in.History.Latest; latest != nil {
		release, tracked = r.Owner.Mark(), append(tracked, trackedBy(latest)...)
	}
	var removing sync.WaitGroup
	removing.Go(func() {
		for _, id := range canary.Earlier(ctx, r.Cluster, deploymentsAmong(tracked), release) {
			// Once the lock is lost, the canary may be that of the run which has taken it.
			_ = r.WhileLocked(ctx, func(ctx context.Context) error {
				if id != r.canaryID {
					canary.RemoveEarlier(ctx, r.Cluster, canarycopy.Ref{ID: id, Namespaces: canarycopy.Namespaces(tracked)}, r.Follower.Report)
				}
				return nil
			})
		}
	})
	return removing.Wait
}

// RemoveCanaryOf is for a sync that will not finish a revision of its own, whose run it knows to be dead. It removes the copies
// of that run. It takes no lock, since the release may be suspended and someone else's to change.
func RemoveCanaryOf(ctx context.Context, cluster *kube.Cluster, release string, number int, report func(rollout.Event)) error {
	latest := func() (*record.Head, error) {
		heads, err := record.Heads(ctx, cluster, cluster.Namespace(), release)
		if err != nil || len(heads) == 0 || heads[len(heads)-1].Number != number {
			return nil, err
		}
		return &heads[len(heads)-1], nil
	}
	head, err := latest()
	if head == nil {
		return err
	}
	revision, err := record.Load(ctx, cluster, *head)
	if err != nil {
		return err
	}
	owner, tracked := ownership.Owner{Namespace: cluster.Namespace(), Name: release}, trackedBy(revision)
	ids := canary.OfRelease(ctx, cluster, deploymentsAmong(tracked), owner.Mark())
	if len(ids) == 0 {
		return nil
	}
	// A run stores its revision before it makes a copy. So if there is no newer one now, the copies were not a later run's.
	if head, err := latest(); head == nil {
		return err
	}
	for _, id := range ids {
		canary.RemoveEarlier(ctx, cluster, canarycopy.Ref{ID: id, Namespaces: canarycopy.Namespaces(tracked)}, report)
	}
	return nil
}

func trackedBy(revision *record.Revision) (ids []manifest.ID) {
	for _, entry := range slices.Concat(revision.Entries(), revision.Hooks) {
		ids = append(ids, entry.ID)
	}
	return ids
}

func deploymentsAmong(ids []manifest.ID) []manifest.ID {
	return filter.Keep(ids, func(id manifest.ID) bool { return id.GroupKind() == kinds.Deployment })
}
