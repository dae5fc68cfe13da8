package syncer

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/rollout"
)

// noteEnding tells how a run ended, and keeps what the commit's report needs.
func (l *loop) noteEnding(e *entry, t *task, end ending) {
	if end.phase == "" {
		return
	}
	l.metrics.runs.WithLabelValues(string(end.phase)).Inc()
	row := notify.Release{Name: e.name, Namespace: e.namespace, Cluster: l.options.Cluster, Result: brief(end.result), Took: end.took}
	switch end.phase {
	case runSuperseded:
		e.resumed = e.resumed || t.resumed
		row.State, row.Skipped = runSuperseded, cmp.Or(t.yieldedTo, "it was suspended")
		if l.isStopping || l.term.Err() != nil {
			row.Skipped = yieldedToStop
		}
		message := fmt.Sprintf("the run of commit %s was stopped: %s", short(t.want.Commit), row.Skipped)
		l.tellOf(e.key, Event{Type: EventRelease, Commit: t.want.Commit, Message: message})
	case syncstate.Synced:
	default:
		row.State = inWords(end.phase)
		if end.err != nil {
			row.Error = end.cause
		}
	}
	if end.result != nil {
		message := cmp.Or(end.cause, fmt.Sprintf("revision %d is %s", end.result.Revision, successWord(end.result)))
		l.tellOf(e.key, Event{
			Type: EventVerdict, Commit: t.want.Commit, Message: message,
			Result: end.result, Took: end.took - end.rollbackTook, RollbackTook: end.rollbackTook,
		})
	}
	if attempt := attemptAt(e.state, t.want.Digest); end.cause != "" && attempt.Phase == end.phase {
		e.phase, e.cause = attempt.Phase, attempt.Cause
		message := describeAttempt(e.key, &attempt, l.cluster.Now())
		l.tellOf(e.key, Event{Type: EventRelease, Commit: attempt.Commit, State: attempt.Phase, Message: message})
	}
	if l.once {
		e.outcome = &Outcome{}
		// Why a run was stopped is no error of the release's.
		if end.phase != runSuperseded {
			e.outcome.Result, e.outcome.Err = end.result, end.err
		}
	}
	isOldNews := t.isRetry && (end.phase == syncstate.Retrying || end.phase == runSuperseded)
	// The next replica finishes a run that the sync's end cut off, and reports it with the newest commit.
	isHandedOn := row.Skipped == yieldedToStop && t.round == l.rounds[len(l.rounds)-1]
	if !isOldNews && !isHandedOn && !errors.Is(end.err, engine.ErrSuspended) {
		t.round.rows[e.key] = row
		t.round.hasFailure = t.round.hasFailure || end.cause != ""
	}
}

func successWord(result *rollout.Result) string {
	if result.Verdict == rollout.Unknown {
		return "applied; health was not checked"
	}
	return "healthy"
}

// brief drops the objects that are well, since a report may wait for a thousand releases.
func brief(result *rollout.Result) *rollout.Result {
	if result == nil {
		return nil
	}
	kept := &rollout.Result{Verdict: result.Verdict, Release: result.Release, Revision: result.Revision}
	if !isGood(result) {
		kept.Objects = filter.Keep(result.Objects, func(object rollout.ObjectResult) bool { return object.Health != health.Healthy })
		kept.Problems = result.Problems
	}
	if undone := result.Rollback; undone != nil {
		kept.Rollback = &rollout.Rollback{Revision: undone.Revision, Verdict: undone.Verdict, Problems: undone.Problems}
	}
	return kept
}
