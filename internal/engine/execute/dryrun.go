package execute

import (
	"context"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/rollout"
)

// DryRun reports what Run would do, and writes nothing. The server checks each write, and the guards check each prune.
func (e *Executor) DryRun(ctx context.Context) (*rollout.Result, error) {
	ctx, cancel := e.UntilTimeout(ctx)
	defer cancel()
	e.checked = func(t *write.Task, result *plan.Live) {
		e.writer.WarnOfSideEffects(t, result)
		// A ConfigMap can be large. Once the server has compared it, nothing reads a changed one's manifest again.
		if result != nil && t.Is(kinds.ConfigMap) && t.Action == rollout.Configured {
			t.Manifest = nil
		}
	}
	// Run would wait for a kind that nothing in the bundle can register. A dry run reports it at once.
	known := e.plan.Errors
	if len(known) == 0 {
		for _, t := range e.unservedAt(plan.StageFoundation) {
			known = append(known, t.UnknownKind()...)
		}
	}
	if err := e.checkAll(ctx, known); err != nil {
		return nil, err
	}
	for _, step := range e.prunes {
		if err := e.predictPrune(ctx, step); err != nil {
			return nil, err
		}
	}
	if e.disowns {
		if _, err := e.keepAll(ctx); err != nil {
			return nil, err
		}
	}
	e.noteUnchecked()
	result := e.describe(e.Follower.Snapshot())
	result.DryRun = true
	for _, h := range e.hooks {
		result.Objects = append(result.Objects, h.describe(rollout.Created, health.Unknown, "would run"))
	}
	if e.plan.Revision != nil {
		result.Revision = e.history.NextNumber()
		if e.changesNothing() {
			result.Revision--
		}
	}
	return result, nil
}

func (e *Executor) predictPrune(ctx context.Context, step plan.Prune) error {
	err := e.restoreBorrowed(ctx, func(ctx context.Context, t *write.Task) error {
		_, err := e.writer.DryRun(ctx, t)
		return err
	})
	if err != nil {
		return err
	}
	return e.pruner.Predict(ctx, step)
}

// noteUnchecked says which objects the server could not look at.
func (e *Executor) noteUnchecked() {
	unchecked := filter.Keep(e.tasks.All, func(t *write.Task) bool { return t.Status <= plan.Unchecked })
	for _, t := range unchecked {
		if t.Status == plan.Unserved {
			t.Action = rollout.Created
			t.Note = "not checked: the cluster does not serve its kind yet"
		} else if t.Note == "" {
			t.Note = "not checked: its namespace does not exist yet, or it is still being deleted"
		}
	}
	if len(unchecked) > 0 {
		e.Warnf(unchecked[0].ID, "%s (%d in all were not checked by the server)", unchecked[0].Note, len(unchecked))
	}
}
