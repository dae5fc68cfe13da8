package syncer

import (
	"cmp"
	"time"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// task is the one run or write of a release that is under way. Its goroutine has the copies that it works from.
type task struct {
	key
	sync        syncstate.Sync
	environment string
	want        want
	state       syncstate.State
	watched     syncstate.Watched
	unstored    *unstored
	// storeErr is that of the last write of the state.
	storeErr error

	// A run also has these. yield is nil for a write.
	yield    chan struct{}
	snapshot *snapshot
	release  project.Release
	heads    *heads
	resumed  bool
	// rollbackBegan is set by the run's progress.
	rollbackBegan time.Time

	// Only the loop uses these.
	round           *round
	isRetry, isSlow bool
	yieldedTo       string
}

// load counts the tasks that are under way.
type load struct{ tasks, writes, runs, slowRuns, retries int }

// hasRoom keeps half of the places from the retries, so that a fix need not wait for them.
func (l *loop) hasRoom(isRetry bool) bool {
	load := l.load
	return load.runs-load.slowRuns < l.pace.runs && load.runs < l.pace.mostRuns && (!isRetry || load.retries < max(1, l.pace.mostRuns/2))
}

func (l *loop) newTask(e *entry) *task {
	t := &task{key: e.key, sync: l.status.Sync, environment: l.status.Environment, state: e.state, watched: e.watched, unstored: e.unstored}
	if e.want != nil {
		t.want = *e.want
		// An input that was met before keeps the commit that brought it.
		if attempt := attemptAt(e.state, t.want.Digest); attempt.Commit != "" {
			t.want.Commit = attempt.Commit
		} else if applied := e.state.Applied; applied != nil && applied.Digest == t.want.Digest && e.state.Attempt == nil {
			t.want.Commit = cmp.Or(applied.Commit, t.want.Commit)
		}
	}
	e.task, e.isSettled = t, false
	l.load.tasks++
	return t
}

// endTask takes what the task has stored, or has failed to store.
func (l *loop) endTask(e *entry) {
	t := e.task
	e.task = nil
	l.load.tasks--
	if t.storeErr != nil && l.term.Err() == nil {
		next := &unstored{state: t.state, err: t.storeErr, tries: 1}
		if e.unstored != nil {
			next.tries += e.unstored.tries
		} else {
			l.tellOf(e.key, Event{Type: EventWarning, Message: "its state cannot be stored: " + t.storeErr.Error()})
		}
		next.nextTry = time.Now().Add(l.pace.retryAfter(next.tries))
		t.unstored = next
	}
	e.unstored = t.unstored
	l.observe(e, t.watched)
	l.setState(e, e.watched)
}

// startRun runs the input, or restores the release, if there is room. Otherwise a later pass does.
func (l *loop) startRun(e *entry, f facts, d decision) {
	isRetry := d.phase == syncstate.Retrying
	if !l.hasRoom(isRetry) {
		return
	}
	t := l.newTask(e)
	t.yield, t.snapshot, t.release, t.heads = make(chan struct{}), l.newest, *e.release, &e.heads
	t.isRetry, t.round = isRetry, l.rounds[len(l.rounds)-1]
	work := l.restore
	if d.action == run {
		// A resume that came while no sync was running has left an attempt at the input that is applied.
		t.resumed = e.resumed || e.state.Applied != nil && !f.unfinished &&
			attemptAt(e.state, e.state.Applied.Digest).Phase == syncstate.Progressing
		e.resumed, work = false, l.apply
	}
	e.streak++
	e.kept.revision = 0
	t.snapshot.users++
	t.round.running++
	l.load.runs++
	if isRetry {
		l.load.retries++
	}
	go func() {
		slow := time.AfterFunc(l.pace.slow, func() { l.post(func() { l.noteSlow(e, t) }) })
		l.keeper.Pause(t.namespace, t.name)
		end := work(t)
		slow.Stop()
		l.post(func() { l.endRun(e, end) })
	}()
}

func (l *loop) noteSlow(e *entry, t *task) {
	if e.task == t {
		t.isSlow = true
		l.load.slowRuns++
	}
}

func (l *loop) endRun(e *entry, end ending) {
	t := e.task
	l.load.runs--
	if t.isSlow {
		l.load.slowRuns--
	}
	if t.isRetry {
		l.load.retries--
	}
	t.round.running--
	l.letGo(t.snapshot)
	l.endTask(e)
	l.noteEnding(e, t, end)
	e.lastEnd, e.restored = time.Now(), end.restored
}
