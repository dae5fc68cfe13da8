package session

import (
	"fmt"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/rollout"
)

// phases knows which phase the run is in, and what came of the earlier ones.
type phases struct {
	mu       sync.Mutex
	current  string
	timeline timeline.Timeline
}

// Enter names the phase that the events from now on belong to. A canary's steps name themselves.
func (s *Session) Enter(phase string) {
	s.phases.mu.Lock()
	defer s.phases.mu.Unlock()
	s.phases.current = phase
}

// Phases returns the run's timeline so far. Any verdict but progressing ends its last phase.
func (s *Session) Phases(verdict rollout.Verdict) []timeline.Phase {
	s.phases.mu.Lock()
	defer s.phases.mu.Unlock()
	// A phase can fail before its first event, and the blame must not fall on the one before.
	if verdict == rollout.Failed || verdict == rollout.Timeout {
		s.phases.timeline.Add(rollout.Event{Time: time.Now(), Phase: s.phases.current})
	}
	if verdict != rollout.Progressing {
		s.phases.timeline.End(time.Now(), verdict)
	}
	return s.phases.timeline.ForRecord()
}

// add sets an event's phase, and adds the event to the timeline.
func (p *phases) add(event *rollout.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if step := event.Canary; step != nil {
		p.current = fmt.Sprintf("canary step %d of %d", step.Number, step.Of)
	}
	event.Phase = p.current
	p.timeline.Add(*event)
}

func (p *phases) forLock() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.timeline.ForLock()
}
