package rollout

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
	"github.com/landfall-dev/landfall/manifest"
)

// stream is the reporter of a run. It delivers the events in order, keeps the warnings for the result,
// and takes the values of Secrets out of both.
type stream struct {
	// progress may be nil.
	progress func(Event)
	redactor manifest.Redactor
	// sending is held while progress runs. It is not mu, so that progress may ask for a snapshot.
	sending sync.Mutex

	mu       sync.Mutex
	warnings []string
	warned   map[string]bool
}

func (s *stream) conceal(secret *unstructured.Unstructured) { s.redactor.Add(secret) }

func (s *stream) report(event Event) {
	event.Message = s.redactor.Text(event.Message)
	if event.Problem != nil {
		event.Problem = new(podlogs.Redact(&s.redactor, *event.Problem))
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
	s.warned[warning] = true
	s.warnings = append(s.warnings, warning)
	return true
}

// publish makes a tracker's result fit for the caller: it redacts it in place, and adds the run's warnings.
func (s *stream) publish(result *Result) *Result {
	for i, object := range result.Objects {
		result.Objects[i].Message = s.redactor.Text(object.Message)
	}
	for i, problem := range result.Problems {
		result.Problems[i] = podlogs.Redact(&s.redactor, problem)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	result.Warnings = slices.Clone(s.warnings)
	return result
}
