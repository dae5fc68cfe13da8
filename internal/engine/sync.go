package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// The errors of a sync's run that are no verdict on its input.
var (
	ErrYielded    = session.ErrYielded
	ErrSuspended  = errors.New("the release is suspended")
	ErrPruneLimit = plan.ErrPruneLimit
)

// SuspendedError is an [ErrSuspended] that says by whom.
type SuspendedError struct{ Suspension *syncstate.Suspension }

func (SuspendedError) Error() string { return ErrSuspended.Error() }
func (SuspendedError) Unwrap() error { return ErrSuspended }

// errHasFailed means that the input has failed, and that the sync died before it could store that.
var errHasFailed = errors.New("this input has failed already")

// Deployed returns the newest good revision of a release in the cluster's default namespace, with one request.
func Deployed(ctx context.Context, cluster *kube.Cluster, release string) (record.Head, bool, error) {
	heads, err := record.Heads(ctx, cluster, cluster.Namespace(), release)
	if err != nil {
		return record.Head{}, false, err
	}
	for _, head := range heads {
		if head.Err != nil {
			return record.Head{}, false, head.Err
		}
	}
	head, found := record.Deployed(heads)
	return head, found, nil
}

// state returns the release's sync state, as the run read it with the record.
func (r *run) state() (syncstate.State, error) {
	return syncstate.From(r.Owner.Namespace, r.Owner.Name, r.in.History.State)
}

// checkSuspension stops a sync's run, which has the lock and has read the record, if the release is suspended.
func (r *run) checkSuspension() error {
	if r.in.Options.Sync == nil {
		return nil
	}
	state, err := r.state()
	if err == nil && state.Suspension != nil {
		return ErrSuspended
	}
	return err
}

// admit decides whether a sync or a deploy may carry out the plan of an apply. It marks the revision of a sync as such.
func (r *run) admit(ctx context.Context, p *plan.Plan) error {
	sync := r.in.Options.Sync
	if sync == nil && !r.in.Options.UnlessSuspended || p.Revision == nil || r.in.Target != nil {
		return nil
	}
	state, err := r.state()
	if err == nil && (Standing{State: state}).IsSuspended() {
		return SuspendedError{state.Suspension}
	}
	if err != nil || sync == nil {
		return err
	}
	try := record.Try{Input: cmp.Or(sync.Input, p.Content.Origin.Digest), Failures: state.Failures}
	p.Content.Origin.Try = try
	last, found := record.LastTry(r.in.History.Heads)
	// A sync that asks for a retry knows of a failure, even if it could not store one.
	isKnown := sync.Retry && state.Failures == 0
	if found && last.Origin.Try == try && last.Status.Complete() && !isKnown && !r.in.Options.DryRun {
		return errHasFailed
	}
	if sync.MayPrune || len(p.Leftovers) == 0 {
		return nil
	}
	return r.checkPruneLimit(ctx, p)
}

// checkPruneLimit measures a plan against the deployed revision, and against a failed one that was left in place. A run
// that the sync takes over from does not count, if its rollback would have taken its objects away too.
func (r *run) checkPruneLimit(ctx context.Context, p *plan.Plan) error {
	history, isEmpty := r.in.History, len(r.in.Bundle) == 0
	latest := history.Latest
	if latest.Status.Good() {
		return p.CheckPruneLimit(latest.Objects, isEmpty)
	}
	if head, found := history.Deployed(); found {
		deployed, err := record.Load(ctx, r.Cluster, head)
		if err != nil {
			return err
		}
		if err := p.CheckPruneLimit(deployed.Objects, isEmpty); err != nil {
			return err
		}
	}
	if record.IsUnfinished(history.Heads) && latest.BySync() && r.in.Options.RollbackOnFailure {
		return nil
	}
	// A revision that failed has pruned nothing, so its leftovers are still running.
	return p.CheckPruneLimit(latest.Entries(), isEmpty)
}

// repeatFailure returns what the run of the last try would have, had it lived, and finishes its rollback.
func (r *run) repeatFailure(ctx context.Context) (*rollout.Result, error) {
	head, _ := record.LastTry(r.in.History.Heads)
	r.Infof(manifest.ID{}, "this input failed as revision %d, so it is not applied again", head.Number)
	failed, err := record.Load(ctx, r.Cluster, head)
	if err != nil {
		return nil, err
	}
	result := &rollout.Result{Verdict: verdictOf(failed.Status), Release: head.Release, Revision: head.Number, Problems: failed.Problems}
	describe := func(id manifest.ID, hook record.HookEvent) {
		object := rollout.ObjectResult{ID: id, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Health: health.Unknown, Hook: string(hook)}
		result.Objects = append(result.Objects, object)
	}
	for _, entry := range failed.Objects {
		describe(entry.ID, "")
	}
	for _, run := range failed.HookRuns {
		if run.State == record.HookFailed || run.State == record.HookStarted {
			describe(run.ID(), run.Event)
		}
	}
	switch latest := r.in.History.Latest; {
	case latest.Checkpoint != nil:
		return result, r.rollBackFailure(ctx, result, latest.Checkpoint)
	case latest.Number != head.Number:
		result.Rollback = &rollout.Rollback{Revision: latest.RollbackTarget(), Verdict: verdictOf(latest.Status), Problems: latest.Problems}
	}
	return result, nil
}

func verdictOf(status record.Status) rollout.Verdict {
	switch status {
	case record.Healthy, record.Removed:
		return rollout.Healthy
	case record.Failed:
		return rollout.Failed
	case record.Timeout:
		return rollout.Timeout
	}
	return rollout.Unknown
}

// Restore is for a sync that does not run its input. If its last run was taken over or killed, or a rollback is owed, it
// returns the release to its last good revision. Otherwise it writes nothing, and returns nil.
func Restore(ctx context.Context, cluster *kube.Cluster, options plan.Options) (*rollout.Rollback, error) {
	r, err := open(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	timed, cancel := r.UntilTimeout(ctx)
	defer cancel()
	err = r.openRelease(timed)
	if errors.Is(err, record.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, r.RedactError(err)
	}
	latest := r.in.History.Latest
	// What someone applied by hand is not the sync's to take away. With no good revision, that would be the whole release.
	if !record.IsUnfinished(r.in.History.Heads) || latest.Checkpoint == nil && !latest.BySync() {
		return nil, nil
	}
	checkpoint := cmp.Or(latest.Checkpoint, &record.Checkpoint{Failed: latest.Number})
	target := r.lastGoodBefore(checkpoint.Failed)
	r.Infof(manifest.ID{}, "revision %d was left unfinished; %s", latest.Number, r.rollbackMessage(target))
	var failure rollout.Result
	err = r.undo(ctx, &failure, target, func(ctx context.Context, r *run) (plan.Plan, error) { return r.planUndo(ctx, checkpoint) })
	return failure.Rollback, err
}
