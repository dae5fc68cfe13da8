package syncer

import (
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// pass takes each release one step on, and then brings the status and the reports up to date.
func (l *loop) pass() {
	l.nextPass = time.Time{}
	now := l.cluster.Now()
	for _, e := range l.wanted {
		e.need = firstNeed(e.needs)
		l.step(e, now)
	}
	l.isSettled = true
	counts := map[syncstate.Phase]int{}
	for id, e := range l.entries {
		if e.want == nil {
			l.step(e, now)
		}
		counts[e.phase]++
		l.isSettled = l.isSettled && e.isSettled
		if e.want == nil && e.task == nil && e.unstored == nil && e.watched.Version() == "" && e.heads.summary().latest == 0 {
			delete(l.entries, id)
		}
	}
	for _, s := range l.scopes {
		l.isSettled = l.isSettled && (s.isListed || s.err != nil)
	}
	l.metrics.setReleases(counts)
	l.closeRounds()
	l.updateStatus(now)
}

// passIn has the loop make a pass after a time, at the latest.
func (l *loop) passIn(wait time.Duration) {
	if at := time.Now().Add(wait); l.nextPass.IsZero() || at.Before(l.nextPass) {
		l.nextPass = at
	}
}

func (l *loop) step(e *entry, now time.Time) {
	e.isSettled = false
	if e.task != nil {
		l.yieldIfOvertaken(e)
		// The verdict of the last pass is that of the task's input. A newer one has yet to run.
		if e.want != nil && e.want.Digest != e.task.want.Digest {
			e.isReady, e.phase = false, syncstate.Progressing
		}
		return
	}
	e.isReady = false
	if s := l.scopeOf(e.namespace); !s.isListed && s.err == nil || l.once && !l.source.isPolled {
		e.phase = ""
		if e.want != nil {
			e.phase = syncstate.Progressing
		}
		return
	}
	f := l.facts(e, now)
	d := decide(f)
	if d.action == run && f.attempt().Phase == syncstate.Retrying {
		d.phase, d.cause = syncstate.Retrying, f.attempt().Cause
	}
	l.announce(e, d)
	e.phase, e.cause = d.phase, d.cause
	e.isReady = f.isAtInput() && (d.phase == syncstate.Synced || d.phase == syncstate.Suspended)
	if !d.at.IsZero() && !l.once {
		l.passIn(d.at.Sub(now))
	}
	if l.isStopping {
		e.isSettled = d.action == rest && d.phase != syncstate.Progressing
		return
	}
	switch wait := l.restraint(e); {
	case d.action == rest && f.isAbandoned() && e.withoutCanary != e.heads.summary().latest:
		l.removeCanary(e)
	case d.action == rest:
		e.streak, e.isSettled = 0, d.phase != syncstate.Progressing
		l.storeAgain(e)
	case d.action != run && d.action != restore:
		l.startWrite(e, f, d)
	case wait > 0:
		e.isSettled = true
		l.passIn(wait)
		d.action = rest
	default:
		l.startRun(e, f, d)
	}
	if e.task == nil || e.task.yield == nil {
		l.keep(e, f, d)
	}
}

// restraint is the wait before another run. It keeps the loop from spinning on a release that no run brings to rest.
func (l *loop) restraint(e *entry) time.Duration {
	const free = 3
	if e.streak < free {
		return 0
	}
	return time.Until(e.lastEnd.Add(l.pace.retryAfter(e.streak - free + 1)))
}

// retryAfter returns the wait after so many tries have failed.
func (p pace) retryAfter(tries int) time.Duration { return delay.Nth(tries, p.firstRetry, p.lastRetry) }

func (l *loop) yieldIfOvertaken(e *entry) {
	t := e.task
	if t.yield == nil || t.yieldedTo != "" {
		return
	}
	switch {
	case l.isStopping:
		t.yieldedTo = yieldedToStop
	case e.state.Suspension != nil:
		t.yieldedTo = "it was suspended"
	case e.want != nil && e.want.Digest != t.want.Digest:
		t.yieldedTo = fmt.Sprintf("commit %s took over", short(e.want.Commit))
	case !isFreeFor(e.state, l.id):
		t.yieldedTo = "another sync has taken the release"
	default:
		return
	}
	close(t.yield)
}

const yieldedToStop = "the sync is stopping"

// announce tells, once, of a release that has stopped somewhere.
func (l *loop) announce(e *entry, d decision) {
	if d.phase == e.phase && d.cause == e.cause && d.action != markWaiting || d.action == run {
		return
	}
	event := Event{Type: EventRelease, State: d.phase}
	switch {
	case d.action == markWaiting:
		event.Commit, event.State = e.want.Commit, syncstate.Waiting
		event.Message = fmt.Sprintf("commit %s waits: %s", short(e.want.Commit), d.cause)
	case d.phase == Blocked:
		event.Message = "not synced: " + d.cause
	case d.phase == syncstate.Orphaned:
		const format = "it has left landfall.yaml, and is no longer synced; 'landfall delete --release %s -n %s' deletes it"
		event.Message = fmt.Sprintf(format, e.name, e.namespace)
	case d.phase == syncstate.Suspended:
		event.Message = describeSuspension(e.key, e.state.Suspension)
	case d.phase != syncstate.Progressing && d.phase != "" && e.state.Attempt != nil:
		event.Commit, event.Message = e.state.Attempt.Commit, describeAttempt(e.key, e.state.Attempt, l.cluster.Now())
	default:
		return
	}
	l.tellOf(e.key, event)
}
