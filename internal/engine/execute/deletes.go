package execute

import (
	"cmp"
	"context"
	"fmt"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/helmrecord"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

func (e *Executor) deleteObjects(ctx context.Context, step plan.DeleteObjects) error {
	for _, deletion := range step {
		e.changes.Deleted = append(e.changes.Deleted, rollout.Target{ID: deletion.ID, UID: deletion.UID})
	}
	return session.Each(ctx, e.Session, step, func(ctx context.Context, d plan.Deletion) error {
		if d.Reason != "" {
			e.Infof(d.ID, "%s", d.Reason)
		}
		return e.WriteObject(ctx, func(ctx context.Context) error {
			return kube.Delete[plan.Live](ctx, d.Resource, d.ID.Namespace, d.ID.Name, kube.DeleteOptions{UID: d.UID})
		})
	})
}

func (e *Executor) prune(ctx context.Context, step plan.Prune) error {
	if err := e.restoreBorrowed(ctx, e.writer.PutBack); err != nil {
		return err
	}
	deleted, err := e.pruner.Prune(ctx, step)
	e.changes.Deleted = append(e.changes.Deleted, deleted...)
	return err
}

// restoreBorrowed looks the leftovers up, and puts back those that only a failed revision adopted. No good revision
// ever had them, so they are not the release's to delete.
func (e *Executor) restoreBorrowed(ctx context.Context, putBack func(context.Context, *write.Task) error) error {
	leftovers, err := e.pruner.LookUp(ctx)
	if err != nil {
		return err
	}
	objects, err := bundle.Restorations(e.Session, leftovers)
	if err != nil || len(objects) == 0 {
		return err
	}
	batch, err := e.planner.PlanLate(ctx, objects)
	if err != nil {
		return err
	}
	e.Report(batch.Notices...)
	served := filter.Keep(e.tasks.Add(batch.Writes), func(t *write.Task) bool { return t.Resource != nil })
	return session.Each(ctx, e.Session, served, func(ctx context.Context, t *write.Task) error {
		err := putBack(ctx, t)
		t.Status = plan.Done
		if err != nil && apierror.IsAboutTheObject(err) {
			t.Action = rollout.Kept
			t.Note = "it was there before the release, and cannot be put back: " + apierror.Message(err)
			return nil
		}
		return err
	})
}

// forget removes the record before the Namespace that holds it, because only the record leads to its own parts in
// other namespaces.
func (e *Executor) forget(ctx context.Context, step plan.Forget) error {
	for _, left := range e.pruner.Leftovers {
		if left.Refused {
			e.problems = append(e.problems, problem(e.Session, left.ID, "NotDeleted", left.Message))
		}
	}
	// Helm's record of an adopted release goes with it, as it would after "helm uninstall".
	helmRecord, err := helmrecord.FindSetAside(ctx, e.Session)
	if err != nil {
		return err
	}
	if err := helmRecord.Delete(ctx, e.Session); err != nil {
		return err
	}
	var keep []record.Head
	if _, tracked := e.inventory(); len(tracked) > 0 {
		if err := e.save(ctx, step.Remains, record.Removed, nil); err != nil {
			return err
		}
		keep = append(keep, e.draft.Head)
	}
	err = e.WhileLocked(ctx, func(ctx context.Context) error { return record.Trim(ctx, e.Cluster, keep, e.history.Heads) })
	if err != nil {
		return fmt.Errorf("remove the record of %s: %w", e.Owner.Name, cmp.Or(context.Cause(ctx), err))
	}
	if own := e.pruner.OwnNamespace(); own != nil {
		e.ExpectLockLoss() // The lock lives in that Namespace too.
		return e.deleteObjects(ctx, plan.DeleteObjects{{ID: own.ID, UID: own.Lookup.Live.UID, Resource: own.Lookup.Resource}})
	}
	return nil
}
