package rollout

import (
	"context"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// tick is how often patience and settle are looked at. It causes no request.
	tick = 100 * time.Millisecond
	// breath lets a burst of changes be judged together.
	breath = 5 * time.Millisecond
)

func (f *Follower) noteChange(change mirror.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	touch := func(t *tracked) {
		if t != nil && t.followed {
			t.dirty = true
			f.signal()
		}
	}
	if change.Object == nil {
		for _, t := range f.targets {
			touch(t)
		}
		return
	}
	id := manifest.IDOf(change.Object)
	if _, expected := f.tombstones[id]; expected && change.Deleted {
		f.tombstones[id] = change.Object
	}
	touch(f.byID[id])
	for _, uid := range f.mirror.Affected(change.Object) {
		touch(f.byUID[uid])
	}
}

func (f *Follower) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// pause waits until there may be something new to judge, and reports whether the context still lasts.
func (f *Follower) pause(ctx context.Context) bool {
	time.Sleep(breath)
	timer := time.NewTimer(tick)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-f.wake:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// step judges what has changed, reports it, and returns the verdict so far.
func (f *Follower) step() Verdict {
	f.mu.Lock()
	now := time.Now()
	for _, t := range f.targets {
		if t.needsJudging(now) {
			f.referee.observe(&t.subject, f.assess(t, now), now, f.cluster.Now())
			t.dirty, t.judged, t.untold = false, now, true
		}
	}
	verdict := f.referee.rule(now)
	var events []Event
	for _, t := range f.targets {
		events = append(events, f.news(t, now)...)
	}
	f.mu.Unlock()
	for _, event := range events {
		f.Report(event)
	}
	return verdict
}

// news returns what has not been said yet about a target.
func (f *Follower) news(t *tracked, now time.Time) []Event {
	if !t.followed {
		return nil
	}
	events := t.warnings
	t.warnings = nil
	if state, message := f.shown(t, now); t.seen && (state != t.toldState || message != t.toldMessage) {
		t.toldState, t.toldMessage = state, message
		events = append(events, Event{Type: EventHealth, Object: t.ID, Health: state, Message: message})
		if state == health.Suspended {
			events = append(events, Event{Type: EventWarning, Object: t.ID, Message: message})
		}
	}
	if !t.untold {
		return events
	}
	t.untold = false
	for _, finding := range health.Group(t.status.Findings) {
		gathered := f.evidence.gather(finding)
		switch {
		case t.told[finding.Cause] || t.toldOf[finding.Reason] >= mostOfAReason:
		case !gathered:
			t.untold = true
		case finding.Severity == health.SeverityWarning:
			t.tell(finding)
			events = append(events, Event{Type: EventWarning, Object: t.ID, Message: f.evidence.attach(finding).Message})
		default:
			t.tell(finding)
			events = append(events, Event{Type: EventProblem, Object: t.ID, Problem: new(f.evidence.attach(finding))})
		}
	}
	return events
}
