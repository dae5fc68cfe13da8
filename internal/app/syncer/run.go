package syncer

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/rollout"
)

// ending is how a run ended.
type ending struct {
	// phase is the one that the run left the release in. It is empty after a restore.
	phase  syncstate.Phase
	cause  string
	result *rollout.Result
	err    error
	// took includes rollbackTook.
	took, rollbackTook time.Duration
	// restored is set by a restore that found nothing to undo. It is the revision that was the latest then.
	restored int
}

func isGood(result *rollout.Result) bool {
	return result != nil && (result.Verdict == rollout.Healthy || result.Verdict == rollout.Unknown)
}

// apply runs the task's input, and stores how that went.
func (l *loop) apply(t *task) ending {
	began := time.Now()
	// A quick run writes the state only once, at its end. A retry stays "retrying".
	noted := make(chan struct{})
	earlier := attemptAt(t.state, t.want.Digest)
	slow := time.AfterFunc(l.pace.slow, func() {
		defer close(noted)
		if earlier.Phase != syncstate.Retrying {
			l.storeProgressing(t)
		}
	})
	result, err := l.loadAndRun(t, earlier)
	if !slow.Stop() {
		<-noted
	}
	end := ending{result: result, err: err, took: time.Since(began)}
	if !t.rollbackBegan.IsZero() {
		end.rollbackTook = time.Since(t.rollbackBegan)
	}
	hasFailed := result != nil && !isGood(result)
	switch {
	case l.term.Err() != nil, errors.Is(err, engine.ErrSuspended), errors.Is(err, engine.ErrYielded) && !hasFailed:
		end.phase, end.result = runSuperseded, nil
	case err == nil && !hasFailed:
		end.phase = syncstate.Synced
		l.storeApplied(t, result.Revision)
		return end
	case errors.Is(err, engine.ErrYielded):
		end.err = nil
		fallthrough
	default:
		end.cause = op.Cause(end.result, end.err)
		end.phase = l.storeFailure(t, end)
	}
	_ = t.heads.refresh(l.term, l.cluster, t.key) // the watch shows the same, only later
	return end
}

func (l *loop) loadAndRun(t *task, earlier syncstate.Attempt) (*rollout.Result, error) {
	share := l.inputs.Share()
	defer share.Return()
	input, err := l.loadInput(t, share)
	if err != nil {
		return nil, err
	}
	request := t.release.Apply(input)
	request.Commit = t.want.Commit
	if t.snapshot.commit() == t.want.Commit {
		request.Message = cmp.Or(request.Message, t.snapshot.tree.Subject)
	}
	request.RevertEdits = request.RevertEdits || t.resumed
	request.Sync = &plan.Sync{
		Input: t.want.Digest, Yield: t.yield, Retry: earlier.Tries > 0, MayPrune: earlier.MayPrune, Recorded: l.keeper.Learn,
	}
	result, err := request.Run(l.term, l.cluster.InNamespace(t.namespace), l.progressOf(t))
	if err != nil {
		err = explain(t.snapshot.tree, err)
	}
	return result, err
}

// progressOf tells of a failure before its rollback, which can take minutes.
func (l *loop) progressOf(t *task) op.Progress {
	return func(event rollout.Event) {
		switch event.Type {
		case rollout.EventWarning:
			if event.Object.Name != "" {
				event.Message = event.Object.Short() + ": " + event.Message
			}
			l.tellOf(t.key, Event{Type: EventWarning, Message: event.Message})
		case rollout.EventRollback:
			t.rollbackBegan = time.Now()
			if cause := op.Cause(event.Result, nil); cause != "" {
				event.Message = cause + "; " + event.Message
			}
			l.tellOf(t.key, Event{Type: EventRelease, Commit: t.want.Commit, State: syncstate.Progressing, Message: event.Message})
		}
	}
}

func (l *loop) storeProgressing(t *task) {
	message := fmt.Sprintf("still working on commit %s", short(t.want.Commit))
	l.tellOf(t.key, Event{Type: EventRelease, Commit: t.want.Commit, State: syncstate.Progressing, Message: message})
	l.store(t, func(state *syncstate.State) {
		t.label(state)
		state.Attempt = t.attempt(*state, syncstate.Progressing, "", l.cluster.Now())
	})
}

func (l *loop) storeApplied(t *task, revision int) {
	applied := &syncstate.Applied{Input: t.want.Input, At: stamp(l.cluster.Now())}
	if !t.heads.awaitDeployed(l.term, revision) {
		// If this fails too, the content is not known, and the release gets another run that changes nothing.
		_ = t.heads.refresh(l.term, l.cluster, t.key)
	}
	applied.Content = t.heads.contentOf(revision)
	l.store(t, func(state *syncstate.State) {
		t.label(state)
		state.Applied, state.Attempt = applied, nil
	})
}

// storeFailure holds the input, or sets the time of its next try.
func (l *loop) storeFailure(t *task, end ending) syncstate.Phase {
	phase := syncstate.Held
	_, isPassing := errors.AsType[passingError](end.err)
	switch {
	case errors.Is(end.err, engine.ErrPruneLimit):
		phase = syncstate.PruneHeld
	case isPassing, op.CanPass(end.result, end.err):
		phase = syncstate.Retrying
	}
	now, tries := l.cluster.Now(), attemptAt(t.state, t.want.Digest).Tries+1
	change := func(state *syncstate.State) {
		t.label(state)
		state.Attempt = t.attempt(*state, phase, end.cause, now)
		state.Attempt.Tries = tries
		if phase == syncstate.Retrying {
			state.Attempt.NextTry = now.Add(l.pace.retryAfter(tries)).UTC()
		}
	}
	l.store(t, change)
	// Nobody can resume a hold that is not stored. The run wrote nothing, and may pass once its namespace is there.
	if isRefusal(t.storeErr) && end.result == nil {
		phase = syncstate.Retrying
		change(&t.state)
	}
	return phase
}

// restore returns a release whose last run was cut off to its last good revision.
func (l *loop) restore(t *task) ending {
	latest := t.heads.summary().latest
	request := t.release.Apply(op.Input{})
	request.Sync = &plan.Sync{Yield: t.yield}
	undone, err := request.Restore(l.term, l.cluster.InNamespace(t.namespace), l.progressOf(t))
	if err == nil && undone != nil {
		if cause := op.Cause(&rollout.Result{Verdict: undone.Verdict, Objects: undone.Objects, Problems: undone.Problems}, nil); cause != "" {
			err = errors.New(cause)
		}
	}
	if err != nil && l.term.Err() == nil && !errors.Is(err, engine.ErrYielded) && !errors.Is(err, engine.ErrSuspended) {
		l.tellOf(t.key, Event{Type: EventWarning, Message: "the return to its last good revision failed: " + op.Cause(nil, err)})
	}
	_ = t.heads.refresh(l.term, l.cluster, t.key) // the watch shows the same, only later
	if err == nil && undone == nil {
		return ending{restored: latest}
	}
	return ending{}
}
