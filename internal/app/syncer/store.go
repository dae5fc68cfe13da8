package syncer

import (
	"time"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// store changes the release's state, unless another sync has taken the release. Only the task's goroutine calls it.
func (l *loop) store(t *task, change func(*syncstate.State)) {
	edit := func(state *syncstate.State) {
		t.unstored.overlay(state)
		if isFreeFor(*state, t.sync) {
			change(state)
		}
	}
	t.watched, t.storeErr = t.watched.Update(l.term, l.cluster, edit)
	if t.storeErr != nil {
		edit(&t.state)
		return
	}
	t.unstored = nil
}

// label makes the release this sync's.
func (t *task) label(state *syncstate.State) {
	state.Sync, state.Environment, state.NoRepair, state.Dropped = new(t.sync), t.environment, !t.want.repair, ""
}

// attempt returns the wanted input in a new phase, with what is known of its earlier tries.
func (t *task) attempt(state syncstate.State, phase syncstate.Phase, cause string, now time.Time) *syncstate.Attempt {
	attempt := attemptAt(state, t.want.Digest)
	attempt.Input, attempt.Phase, attempt.Cause, attempt.NextTry = t.want.Input, phase, cause, time.Time{}
	if attempt.Since.IsZero() {
		attempt.Since = stamp(now)
	}
	return &attempt
}

func stamp(now time.Time) time.Time { return now.UTC().Truncate(time.Second) }

// startWrite carries out a decision that only changes the state.
func (l *loop) startWrite(e *entry, f facts, d decision) {
	l.write(e, func(t *task, state *syncstate.State) {
		switch d.action {
		case markDropped:
			if isKeptBy(*state, t.sync) {
				state.Dropped, state.Attempt = f.commit, nil
			}
		case markWaiting:
			t.label(state)
			state.Attempt = t.attempt(*state, syncstate.Waiting, d.cause, l.cluster.Now())
		default:
			t.label(state)
		}
	})
}

// storeAgain writes a state that could not be stored before, once that is due.
func (l *loop) storeAgain(e *entry) {
	switch {
	case e.unstored == nil:
	case e.want == nil && e.watched.Version() == "" && e.heads.summary().latest == 0:
		// The release has left the file, and never reached the cluster.
		e.unstored = nil
		l.setState(e, e.watched)
		l.passIn(0)
	case time.Now().Before(e.unstored.nextTry):
		l.passIn(time.Until(e.unstored.nextTry))
	default:
		l.write(e, func(*task, *syncstate.State) {})
	}
}

func (l *loop) write(e *entry, change func(*task, *syncstate.State)) {
	l.startSmallTask(e, func(t *task) { l.store(t, func(state *syncstate.State) { change(t, state) }) })
}

// startSmallTask does a few requests for a release, if there is room. Otherwise a later pass does.
func (l *loop) startSmallTask(e *entry, work func(*task)) {
	if l.load.writes >= l.pace.runs {
		return
	}
	t := l.newTask(e)
	l.load.writes++
	go func() {
		work(t)
		l.post(func() {
			l.load.writes--
			l.endTask(e)
		})
	}()
}
