package rollout

import (
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// longestLine bounds a log line or an event in a report, in characters.
const longestLine = 1000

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

// The hint is left alone: it is made of names, and a Secret that holds the word "shop" must not spoil "-n shop".
func (s *stream) redactProblem(problem health.Problem) health.Problem {
	problem.Message = s.redactor.Text(problem.Message)
	problem.Logs, problem.Events = s.redactLines(problem.Logs), s.redactLines(problem.Events)
	return problem
}

// Lines are cut only after they are redacted, since half a Secret would not be recognised.
func (s *stream) redactLines(lines []string) []string {
	var redacted []string
	for _, line := range lines {
		line = s.redactor.Text(line)
		if characters := []rune(line); len(characters) > longestLine {
			line = string(characters[:longestLine]) + "…"
		}
		redacted = append(redacted, line)
	}
	return redacted
}
