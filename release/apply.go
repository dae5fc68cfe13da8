package release

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// tidyTime is for pruning and recording after a verdict that came at the last moment.
	tidyTime = 30 * time.Second
	// partingTime is for recording a run that was interrupted, and hastyTime one that is out of time or has lost the cluster.
	partingTime = 15 * time.Second
	hastyTime   = 3 * time.Second
)

// Apply checks the objects, writes them by server-side apply, and follows them to a verdict. A named release that
// turns out healthy is then pruned of the objects that it no longer has.
func Apply(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object, options Options) (*rollout.Result, error) {
	r, err := newRun(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	result, err := r.applyInput(ctx, objects)
	return result, r.redacted(err)
}

func (r *run) applyInput(ctx context.Context, objects []manifest.Object) (*rollout.Result, error) {
	timed, cancel := r.timed(ctx)
	defer cancel()
	if err := r.accept(timed, objects); err != nil {
		return nil, err
	}
	if err := r.takeRelease(timed); err != nil {
		return nil, err
	}
	result, err := r.execute(ctx)
	if result == nil || !r.options.RollbackOnFailure || r.options.DryRun || !r.warrantsRollback(ctx, result, err) {
		return result, err
	}
	return r.rollBackFailure(ctx, result, err)
}

// timed returns a context that ends with the run's timeout, or if the run loses its lock.
func (r *run) timed(ctx context.Context) (context.Context, func()) {
	ctx, stop := r.untilLockLost(ctx)
	ctx, cancel := context.WithDeadlineCause(ctx, r.follower.Deadline(), timeoutError{})
	return ctx, func() { cancel(); stop() }
}

type timeoutError struct{}

func (timeoutError) Error() string { return "timed out" }
func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// execute writes the items, follows them, prunes and records.
func (r *run) execute(ctx context.Context) (*rollout.Result, error) {
	ctx, stop := r.untilLockLost(ctx)
	defer stop()
	timed, cancel := r.timed(ctx)
	defer cancel()

	err := r.converge(timed)
	if r.options.DryRun {
		return r.rehearse(timed, err)
	}
	if err == nil && r.undo != nil {
		err = r.startUndoing(timed)
	}
	if err != nil && !r.wrote.Load() && (r.ledger == nil || r.ledger.draft == nil) {
		return nil, err
	}
	result, err := r.outcome(ctx, err)
	if err != nil && errors.Is(context.Cause(ctx), ErrLockLost) {
		err = context.Cause(ctx)
	}
	if r.ledger == nil {
		return r.compose(result), err
	}
	r.noteEndedJobs(result)
	return r.finish(ctx, result, err)
}

// outcome is the verdict on writes that ended with writeErr. It is unknown only if the run could not see it.
func (r *run) outcome(ctx context.Context, writeErr error) (*rollout.Result, error) {
	if writeErr == nil || errors.Is(writeErr, errRolloutFailed) {
		result, err := r.awaitVerdict(ctx)
		switch {
		case err != nil:
			return r.follower.Snapshot(), err
		case writeErr == nil || result.Verdict != rollout.Healthy:
			return result, nil
		}
	}
	result := r.follower.Snapshot()
	if !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(writeErr, kube.ErrUnreachable) {
		r.blame(result, writeErr)
	}
	return result, writeErr
}

// finish prunes after a good verdict, and records any.
func (r *run) finish(ctx context.Context, followed *rollout.Result, err error) (*rollout.Result, error) {
	status := r.statusOf(ctx, r.compose(followed).Verdict, err)
	tidy, cancel := context.WithTimeout(ctx, max(tidyTime, time.Until(r.follower.Deadline())))
	defer cancel()
	if status.Good() {
		err = r.dropLeftovers(tidy, rollout.Pruned)
	}
	// A rollback that an error stopped, even as it pruned, must be known as unfinished, so that the next one finishes it.
	if err != nil && r.undo != nil && r.failed == nil && status != record.Timeout {
		status = record.Interrupted
	}
	switch {
	case errors.Is(err, kube.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) || errors.Is(ctx.Err(), context.DeadlineExceeded):
		tidy, cancel = context.WithTimeout(context.WithoutCancel(ctx), hastyTime)
		defer cancel()
	case ctx.Err() != nil:
		tidy, cancel = context.WithTimeout(context.WithoutCancel(ctx), max(hastyTime, min(partingTime, time.Until(r.follower.Deadline()))))
		defer cancel()
	}
	if status.Good() && len(r.where(func(it *item) bool { return it.restores == nil })) == 0 {
		status = record.Removed
	}
	revision, saveErr := r.conclude(tidy, status)
	result := r.compose(followed)
	result.Revision = revision
	return result, cmp.Or(err, saveErr)
}

func (r *run) dropLeftovers(ctx context.Context, as rollout.Action) error {
	if r.undo == nil { // a rollback has done both before its writes
		if err := r.findLeftovers(ctx); err != nil {
			return err
		}
		if err := r.restoreAbandoned(ctx); err != nil {
			return err
		}
	}
	return r.prune(ctx, as, false)
}

func (r *run) statusOf(ctx context.Context, verdict rollout.Verdict, err error) record.Status {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return record.Interrupted
	case verdict == rollout.Timeout || errors.Is(err, context.DeadlineExceeded):
		return record.Timeout
	case err != nil:
		return record.Failed
	case verdict == rollout.Healthy:
		return record.Healthy
	case verdict == rollout.Unknown:
		return record.Applied
	default:
		return record.Failed
	}
}

// rehearse ends a dry run.
func (r *run) rehearse(ctx context.Context, err error) (*rollout.Result, error) {
	if err == nil && r.ledger != nil {
		err = r.dropLeftovers(ctx, rollout.Pruned)
	}
	if err != nil {
		return nil, err
	}
	r.noteUnchecked()
	result := r.compose(r.follower.Snapshot())
	if r.ledger != nil {
		if result.Revision = r.ledger.nextNumber(); r.changesNothing() {
			result.Revision--
		}
	}
	return result, nil
}
