package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// pruneTime is the least time that a prune gets, even after a verdict that came at the last moment.
	pruneTime = 30 * time.Second
	// longSaveTime is for recording a run that was interrupted.
	longSaveTime = 15 * time.Second
	// shortSaveTime is for recording a run that is out of time or has lost the cluster.
	shortSaveTime = 3 * time.Second
)

// finish prunes after a good verdict, and records any verdict.
func (e *Executor) finish(ctx context.Context, verdict *rollout.Result, err error) (Outcome, error) {
	e.noteJudged(verdict)
	e.noteEndedJobs()
	e.forgetRestarts()
	revision := *e.plan.Revision
	finishing, cancel := context.WithTimeout(ctx, max(pruneTime, e.TimeLeft()))
	defer cancel()

	status := statusOf(ctx, e.withRefusals(verdict).Verdict, err)
	if status.Good() && e.plan.Prune != nil {
		e.Enter("prune")
		err = e.prune(finishing, *e.plan.Prune)
	}
	if err != nil && revision.ErrorInterrupts && status != record.Timeout {
		status = record.Interrupted
	}
	// A sync must be able to tell from the record that nothing has undone this run.
	if !status.Good() && e.isSyncs() && isCutOff(ctx, err) {
		status = record.Interrupted
	}

	var outcome Outcome
	var checkpoint *record.Checkpoint
	switch {
	case status.Good():
		if len(e.plan.Content.Hooks) == 0 && !slices.ContainsFunc(e.tasks.All, func(t *write.Task) bool { return t.Restores == nil }) {
			status = record.Removed
		}
	case isCutOff(ctx, err):
		checkpoint = revision.Checkpoint
	case revision.RollbackOnFailure && e.changesNothing():
		e.Warnf(manifest.ID{}, "this run changed nothing, so there is nothing to roll back")
	case revision.RollbackOnFailure:
		checkpoint = e.checkpoint()
		outcome.RollbackOwed = checkpoint
	}

	// A run that was stopped or is out of time still records that, in a little time of its own.
	if limit := e.saveTime(ctx, err); limit > 0 {
		finishing, cancel = context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
	}
	if !status.Good() {
		e.noteFailure(verdict, err)
	}
	number, saveErr := e.saveVerdict(finishing, revision, status, checkpoint)
	if isCutOff(ctx, saveErr) {
		outcome.RollbackOwed = nil
	}
	outcome.Latest, outcome.Heads = e.latest, e.kept
	outcome.Result = e.result(verdict)
	outcome.Result.Revision = number
	outcome.Good = status.Good() && saveErr == nil
	if outcome.Good && e.draft != nil && revision.Description == record.ApplyDescription {
		outcome.Result.Notes = e.notes()
	}
	return outcome, cmp.Or(err, saveErr)
}

// isCutOff reports whether the run was told to stop, or can no longer write.
func isCutOff(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, lease.ErrLost) || errors.Is(err, kube.ErrUnreachable) || errors.Is(err, session.ErrYielded)
}

// isSyncs reports whether the run's revision is a sync's try, or the rollback of one.
func (e *Executor) isSyncs() bool { return e.plan.Content.Origin.Try != record.Try{} }

// saveTime returns 0 if the run can record itself in its ordinary time.
func (e *Executor) saveTime(ctx context.Context, err error) time.Duration {
	switch {
	case errors.Is(err, kube.ErrUnreachable), errors.Is(err, context.DeadlineExceeded), errors.Is(ctx.Err(), context.DeadlineExceeded):
		return shortSaveTime
	case ctx.Err() != nil:
		return max(shortSaveTime, min(longSaveTime, e.TimeLeft()))
	}
	return 0
}

func statusOf(ctx context.Context, verdict rollout.Verdict, err error) record.Status {
	switch {
	case errors.Is(ctx.Err(), context.Canceled), errors.Is(err, session.ErrYielded):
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

// verdictOf is the inverse of statusOf.
func verdictOf(status record.Status) rollout.Verdict {
	return cmp.Or(map[record.Status]rollout.Verdict{
		record.Pending: rollout.Progressing, record.Healthy: rollout.Healthy, record.Removed: rollout.Healthy,
		record.Failed: rollout.Failed, record.Timeout: rollout.Timeout,
	}[status], rollout.Unknown)
}

// noteEndedJobs notes which Jobs completed or failed, so that the next apply knows which of them to run again.
func (e *Executor) noteEndedJobs() {
	for _, object := range e.judged {
		t := e.tasks.Get(object.ID)
		if t == nil || !t.Is(kinds.Job) || t.Job != "" {
			continue
		}
		switch object.Health {
		case health.Healthy:
			t.Job = record.JobCompleted
			t.Running = false
		case health.Failed:
			t.Running = false
		}
	}
}

// checkpoint is what the rollback of this run needs to know of it.
func (e *Executor) checkpoint() *record.Checkpoint {
	checkpoint := &record.Checkpoint{Failed: e.history.NextNumber(), Began: e.Began.Truncate(time.Second).UTC()}
	checkpoint.InCanary = e.endedInCanary() && e.history.Latest != nil && e.history.Latest.Status.Good()
	var untracked []manifest.ID
	for _, t := range e.tasks.All {
		switch {
		case t.Action != rollout.Created || t.IsPending():
		case e.history.Entry(t.ID) != nil:
			checkpoint.Created = append(checkpoint.Created, t.ID)
		default:
			untracked = append(untracked, t.ID)
		}
		if t.WasIdle {
			checkpoint.Idle = append(checkpoint.Idle, t.ID)
		}
	}
	// A sync's run has taken the place of the rollback that was owed, so its own rollback has that one's work to do too.
	if latest := e.history.Latest; e.isSyncs() && latest != nil && latest.Checkpoint != nil {
		checkpoint.Began = latest.Checkpoint.Began
		checkpoint.Created = append(checkpoint.Created, latest.Checkpoint.Created...)
		checkpoint.Idle = append(checkpoint.Idle, latest.Checkpoint.Idle...)
	}
	// Only the first IDs are stored. The untracked objects come last, since the rollback prunes most of them anyway.
	checkpoint.Created = append(checkpoint.Created, untracked...)
	return checkpoint
}
