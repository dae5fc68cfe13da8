package syncer

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

const (
	// statusDelay lets a commit that is quickly synced write the status once.
	statusDelay = time.Second
	// These bound the status, which must fit in an annotation.
	mostArrivals  = 100
	mostObstacles = 50
)

// statusWriter stores the sync's status when that changes, one write at a time.
type statusWriter struct {
	stored syncstate.Status
	// due is when a change is written at the latest. It is zero if there is none.
	due   time.Time
	tries int
	err   error
	// done is set while a write is under way, and closed at its end.
	done chan struct{}
}

// updateStatus works out what the last pass means for the status, and writes that when it is due.
func (l *loop) updateStatus(now time.Time) {
	l.noteArrival(now)
	l.noteObstacles()
	l.noteNamespaces()
	w := &l.saving
	if w.done != nil || l.isStopping || reflect.DeepEqual(l.status, w.stored) {
		return
	}
	if w.due.IsZero() {
		w.due = time.Now().Add(statusDelay)
	}
	isComplete := l.isSettled && l.source.isPolled && w.tries == 0
	if wait := time.Until(w.due); wait > 0 && !isComplete {
		l.passIn(wait)
		return
	}
	l.saveStatus()
}

func (l *loop) saveStatus() {
	w, status, done := &l.saving, l.status, make(chan struct{})
	w.done = done
	go func() {
		defer close(done)
		_, err := syncstate.UpdateStatus(l.term, l.cluster, status.Sync, func(stored *syncstate.Status) {
			requested := stored.Requested
			*stored = status
			stored.Requested = requested
		})
		l.post(func() {
			if err == nil {
				*w = statusWriter{stored: status}
				return
			}
			w.done, w.tries, w.err = nil, w.tries+1, fmt.Errorf("the status of sync %s cannot be stored: %w", l.id.Name, err)
			w.due = time.Now().Add(l.pace.retryAfter(w.tries))
			if w.tries == 1 && l.term.Err() == nil {
				l.tell(Event{Type: EventWarning, Message: w.err.Error()})
			}
		})
	}()
}

// flushStatus is for the end of the loop.
func (l *loop) flushStatus() {
	finish := func() {
		if l.saving.done != nil {
			<-l.saving.done
			l.drain()
		}
	}
	finish()
	if !l.polled.IsZero() {
		l.status.Polled = l.polled
	}
	if l.term.Err() == nil && !reflect.DeepEqual(l.status, l.saving.stored) {
		l.saveStatus()
		finish()
	}
}

// noteArrival adds the newest commit to the arrivals once all its releases are synced.
func (l *loop) noteArrival(now time.Time) {
	isBehind := func(e *entry) bool { return e.phase != syncstate.Synced || !e.isSettled || e.unstored != nil }
	if l.newest == nil || slices.ContainsFunc(l.wanted, isBehind) {
		l.announced = ""
		return
	}
	commit, arrivals := l.newest.commit(), l.status.Arrivals
	if len(arrivals) == 0 || arrivals[len(arrivals)-1].Commit != commit {
		l.status.Arrivals = appendBounded(arrivals, syncstate.Arrival{Commit: commit, At: stamp(now)}, mostArrivals)
	}
	if l.announced != commit {
		l.announced = commit
		message := fmt.Sprintf("commit %s is synced (%d releases)", short(commit), len(l.wanted))
		if len(l.wanted) == 1 {
			message = fmt.Sprintf("commit %s is synced", short(commit))
		}
		l.tell(Event{Type: EventSynced, Commit: commit, Message: message})
	}
}

// appendBounded returns a new list, since a write of the status may still be reading the old one.
func appendBounded[T any](list []T, item T, most int) []T {
	return append(slices.Clone(list[max(0, len(list)+1-most):]), item)
}

// noteObstacles lists the releases whose own state cannot say what is wrong.
func (l *loop) noteObstacles() {
	if l.newest == nil {
		return
	}
	var obstacles []syncstate.Obstacle
	for _, e := range l.wanted {
		if len(obstacles) == mostObstacles || e.phase != Blocked && e.unstored == nil {
			continue
		}
		cause := e.cause
		if cause == "" {
			cause = "its state cannot be stored: " + op.Cause(nil, e.unstored.err)
		}
		obstacles = append(obstacles, syncstate.Obstacle{Namespace: e.namespace, Release: e.name, Cause: cause})
	}
	l.status.Obstacles = obstacles
}

// noteNamespaces stores where a sync that may not watch the whole cluster has to look after a restart.
func (l *loop) noteNamespaces() {
	if all := l.scopes[everywhere]; all != nil {
		if all.isListed {
			l.status.Namespaces = nil
		}
		return
	}
	namespaces := map[string]bool{}
	for _, namespace := range l.status.Namespaces {
		if s := l.scopes[namespace]; s == nil || !s.isListed {
			namespaces[namespace] = true
		}
	}
	for _, e := range l.entries {
		if isKeptBy(e.state, l.id) || e.want != nil && l.scopeOf(e.namespace).isListed {
			namespaces[e.namespace] = true
		}
	}
	l.status.Namespaces = slices.Sorted(maps.Keys(namespaces))
}
