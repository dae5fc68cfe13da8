package session

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Report sends progress events, with their Secrets removed.
func (s *Session) Report(events ...rollout.Event) {
	for _, event := range events {
		s.Follower.Report(event)
	}
}

// Infof reports progress. The zero ID means that it concerns no one object.
func (s *Session) Infof(id manifest.ID, format string, args ...any) {
	s.Report(rollout.Event{Type: rollout.EventInfo, Object: id, Message: fmt.Sprintf(format, args...)})
}

// Warnf reports a warning once, and keeps it for the result.
func (s *Session) Warnf(id manifest.ID, format string, args ...any) {
	s.Report(rollout.Event{Type: rollout.EventWarning, Object: id, Message: fmt.Sprintf(format, args...)})
}

// Warnings returns those that were reported so far.
func (s *Session) Warnings() []string { return s.Follower.Snapshot().Warnings }

// Conceal keeps a Secret's values out of all events, results and errors from now on. It ignores other kinds.
func (s *Session) Conceal(object *unstructured.Unstructured) { s.Follower.Conceal(object) }

// Redact returns text without the values of the concealed Secrets.
func (s *Session) Redact(text string) string { return s.Follower.Redact(text) }

// RedactError returns an error without the values of the concealed Secrets. It returns nil for nil.
func (s *Session) RedactError(err error) error {
	var inputErrors manifest.Errors
	switch {
	case err == nil:
		return nil
	case errors.As(err, &inputErrors):
		for _, inputError := range inputErrors {
			inputError.Message = s.Redact(inputError.Message)
		}
		return inputErrors
	}
	if text := s.Redact(err.Error()); text != err.Error() {
		return &redactedError{text: text, original: err}
	}
	return err
}

// redactedError answers errors.Is as the original does. It has no Unwrap, which would give the hidden text away.
type redactedError struct {
	text     string
	original error
}

func (e *redactedError) Error() string        { return e.text }
func (e *redactedError) Is(target error) bool { return errors.Is(e.original, target) }

type runningHook struct {
	id    manifest.ID
	event string
}

// AsHook marks the events about an object as those of a hook, until done is called. Hooks run one at a time.
func (s *Session) AsHook(id manifest.ID, event string) (done func()) {
	s.hook.Store(&runningHook{id, event})
	return func() { s.hook.Store(nil) }
}

// Listen has a function see each event from now on. It must not block, or report an event itself.
func (s *Session) Listen(listen func(rollout.Event)) { s.listener.Store(&listen) }

func (s *Session) deliver(event rollout.Event) {
	if hook := s.hook.Load(); hook != nil && hook.id == event.Object {
		event.Hook = hook.event
	}
	s.phases.add(&event)
	if listen := s.listener.Load(); listen != nil {
		(*listen)(event)
	}
	if s.Progress != nil {
		s.Progress(event)
	}
}
