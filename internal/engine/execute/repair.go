package execute

import (
	"context"
	"errors"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/engine/write"
)

// ErrRepairCalledOff rejects a repair's write, because the release was suspended or the object changed hands meanwhile.
var ErrRepairCalledOff = errors.New("the repair was called off")

// Tasks returns the planned writes, as far as they have come.
func (e *Executor) Tasks() []*write.Task { return e.tasks.All }

// repairObjects leaves the error of each write in its task. It does not wait any of them out, since its caller tries again.
func (e *Executor) repairObjects(ctx context.Context, tasks []*write.Task) error {
	if err := e.forgetUIDs(ctx, tasks); err != nil {
		return err
	}
	for stage := range plan.StageCount {
		due := filter.Keep(tasks, func(t *write.Task) bool { return t.Stage == stage })
		err := session.Each(ctx, e.Session, due, func(ctx context.Context, t *write.Task) error {
			t.Rejected = t.Explain(e.repairObject(ctx, t))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return e.noteRepairs(ctx, tasks)
}

func (e *Executor) repairObject(ctx context.Context, t *write.Task) error {
	// The dry run has the last word on whether the object has drifted, since only the server knows what admission does.
	if t.Live != nil {
		if _, err := e.writer.DryRun(ctx, t); err != nil || !t.IsPending() {
			return err
		}
	}
	return e.writer.PutConfirmed(ctx, t, func(ctx context.Context) error {
		// An edit command suspends the release before it writes. So if the object as it was read has the edit, this sees that.
		state, err := syncstate.Get(ctx, e.Cluster, e.Owner.Namespace, e.Owner.Name)
		if err == nil && (state.Suspension != nil || plan.WhyNotRepair(e.Owner, t.Live) != "") {
			return ErrRepairCalledOff
		}
		return err
	})
}

// forgetUIDs stores that the missing objects are yet to be created. If the repair is killed after it has created one, a
// later prune must accept the new UID as the release's.
func (e *Executor) forgetUIDs(ctx context.Context, tasks []*write.Task) error {
	changed := false
	for _, t := range tasks {
		if entry := e.history.Entry(t.ID); t.Live == nil && entry.UID != "" {
			entry.UID, entry.Fields = "", ""
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return e.amendEntries(ctx)
}

func (e *Executor) noteRepairs(ctx context.Context, tasks []*write.Task) error {
	changed := false
	for _, t := range filter.Keep(tasks, func(t *write.Task) bool { return !t.IsPending() }) {
		entry := e.history.Entry(t.ID)
		changed = changed || entry.UID != t.UID
		entry.UID = t.UID
		// A leftover has no manifest for the hash to vouch for.
		if entry.Manifest != nil {
			changed = changed || entry.Fields != t.Fields
			entry.Fields, entry.Autoscaled = t.Fields, t.Autoscaled
		}
	}
	if !changed {
		return nil
	}
	return e.amendEntries(ctx)
}

func (e *Executor) amendEntries(ctx context.Context) error {
	return e.WhileLocked(ctx, func(ctx context.Context) error { return e.history.AmendEntries(ctx, e.Cluster) })
}
