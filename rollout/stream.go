package rollout

import (
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/manifest"
)

// stream delivers a run's events in order, without its Secrets.
type stream struct {
	progress func(Event)
	redactor manifest.Redactor
	sending  sync.Mutex

	mu       sync.Mutex
	warnings []string
	warned   map[string]bool
}

func (s *stream) send(event Event) {
	event.Message = s.redactor.Text(event.Message)
	if event.Problem != nil {
		event.Problem = new(s.redactProblem(*event.Problem))
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	if event.Type == EventWarning && !s.keep(event.String()) {
		return
	}
	if s.progress != nil {
		event.Time = time.Now()
		s.progress(event)
	}
}

func (s *stream) keep(warning string) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warned[warning] {
		return false
	}
	if s.warned == nil {
		s.warned = map[string]bool{}
	}
	s.warned[warning], s.warnings = true, append(s.warnings, warning)
	return true
}

func (s *stream) kept() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.warnings)
}

func (s *stream) redactProblem(problem health.Problem) health.Problem {
	return podlogs.Redact(&s.redactor, problem)
}
