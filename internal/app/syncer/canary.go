package syncer

import (
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/rollout"
)

// removeCanary is for a release that stays where a run that was cut off has left it, as when it is suspended or its input is
// invalid. No run will remove that run's copies, and they take traffic.
func (l *loop) removeCanary(e *entry) {
	revision := e.heads.summary().latest
	l.startSmallTask(e, func(t *task) {
		err := engine.RemoveCanaryOf(l.term, l.cluster.InNamespace(t.namespace), t.name, revision, func(event rollout.Event) {
			if event.Type == rollout.EventInfo {
				l.tellOf(t.key, Event{Type: EventRelease, Message: event.Message})
			}
			l.progressOf(t)(event)
		})
		if err != nil && l.term.Err() == nil {
			l.tellOf(t.key, Event{Type: EventWarning, Message: "cannot look for the canary of its last run: " + err.Error()})
		}
	})
	if e.task != nil {
		e.withoutCanary = revision
	}
}
