package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/internal/engine/execute"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// An automatic rollback undoes a run that failed. It starts in one of three ways, which all end in planUndo: straight
// after the failure, from FinishRollback, or from a Rollback that finds the checkpoint in the record.

// planUndo plans the return to the last good revision before a failed one.
func (r *run) planUndo(ctx context.Context, checkpoint *record.Checkpoint) (plan.Plan, error) {
	target := plan.Target{After: record.Baseline(r.in.History.Heads), Checkpoint: checkpoint}
	return r.planRollback(ctx, r.lastGoodBefore(checkpoint.Failed), target)
}

// resumeUndo is planUndo for a run that takes over from one that was cut off.
func (r *run) resumeUndo(ctx context.Context, checkpoint *record.Checkpoint) (plan.Plan, error) {
	r.Infof(manifest.ID{}, "%s", r.rollbackMessage(r.lastGoodBefore(checkpoint.Failed)))
	r.Infof(manifest.ID{}, "this finishes the automatic rollback of revision %d", checkpoint.Failed)
	return r.planUndo(ctx, checkpoint)
}

// rollBackFailure undoes the run that has just failed, under the same lock and with a timeout of its own.
func (r *run) rollBackFailure(ctx context.Context, failure *rollout.Result, checkpoint *record.Checkpoint) error {
	// The record says that the rollback is owed, so whoever takes over finishes it or goes forward in its place.
	if err := r.Yielded(); err != nil {
		return err
	}
	target := r.lastGoodBefore(checkpoint.Failed)
	r.Report(rollout.Event{Type: rollout.EventRollback, Message: r.rollbackMessage(target), Result: new(*failure)})
	s, err := r.Next(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	for _, object := range slices.Concat(r.in.Bundle, r.in.Hooks) {
		if object.Is(kinds.Secret) {
			s.Conceal(object.Source.Unstructured)
		}
	}
	return newRun(s, r.in.Options).undo(ctx, failure, target, func(ctx context.Context, r *run) (plan.Plan, error) {
		if err := r.readHistory(ctx); err != nil {
			return plan.Plan{}, err
		}
		return r.planUndo(ctx, checkpoint)
	})
}

// undo carries out an automatic rollback, and adds how that went to the failure. An error becomes its verdict,
// unless it says that the run was told to stop.
func (r *run) undo(ctx context.Context, failure *rollout.Result, target record.Head, operation Operation) error {
	// These options were given for the change that failed. Nobody asked its rollback to take objects or restart pods.
	r.in.Options.Adopt = false
	r.in.Options.RestartOnConfigChange = false
	r.in.Options.Force = false
	r.in.Options.Message = ""
	r.in.Options.Commit = ""
	r.in.Options.Forced = ""
	var outcome execute.Outcome
	executor, err := r.plan(ctx, operation)
	if err == nil {
		outcome, err = r.execute(ctx, executor)
	}
	undone := cmp.Or(outcome.Result, &rollout.Result{Verdict: rollout.Unknown})
	if !errors.Is(err, ErrYielded) && !errors.Is(err, ErrSuspended) {
		execute.FailWith(r.Session, undone, err)
		err = ctx.Err()
	}
	failure.Rollback = &rollout.Rollback{Revision: target.Number, Verdict: undone.Verdict, Objects: undone.Objects, Problems: undone.Problems}
	failure.Warnings = slices.Concat(failure.Warnings, undone.Warnings)
	return err
}

// FinishRollback is for a caller that repeats a run which had failed and begun to roll back, as the agent does after a
// restart. The failure is the Result of that run's EventRollback. It returns the result that the run would have.
func FinishRollback(ctx context.Context, cluster *kube.Cluster, failure rollout.Result, options plan.Options) (*rollout.Result, error) {
	r, err := open(ctx, cluster, options)
	if err != nil {
		return &failure, err
	}
	defer r.Close()
	timed, cancel := r.UntilTimeout(ctx)
	defer cancel()
	if err := r.openRelease(timed); err != nil {
		return &failure, err
	}
	target := r.lastGoodBefore(failure.Revision)
	// The lock was free in between. If someone else has used it, to go back now would undo their work.
	if reason := record.WhyNotUndo(r.in.History.Heads, failure.Revision); reason != "" {
		r.Warnf(manifest.ID{}, "not rolled back: %s", reason)
		failure.Warnings = slices.Concat(failure.Warnings, r.Warnings())
		return &failure, nil
	}
	// The record has no checkpoint if the rollback had reached its verdict, or if an older Landfall wrote it.
	checkpoint := cmp.Or(r.in.History.Latest.Checkpoint, checkpointOf(failure))
	err = r.undo(ctx, &failure, target, func(ctx context.Context, r *run) (plan.Plan, error) { return r.resumeUndo(ctx, checkpoint) })
	return &failure, err
}

func checkpointOf(failure rollout.Result) *record.Checkpoint {
	checkpoint := &record.Checkpoint{Failed: failure.Revision}
	for _, object := range failure.Objects {
		if object.Action == rollout.Created {
			checkpoint.Created = append(checkpoint.Created, object.ID)
		}
	}
	return checkpoint
}
