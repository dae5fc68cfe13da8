// Package sink sends events to other systems. It neither retries nor stores: the pipeline does.
package sink

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

const contentType = "application/cloudevents+json"

// Sink is somewhere that events go.
type Sink interface {
	// Send returns nil once the other side has the event. Any error is retried, except one made by Refused.
	// Calls overlap only up to the parallelism that the sink was given, and never for one object.
	Send(ctx context.Context, event journal.Event) error
}

// Errors to test for with errors.Is.
var (
	// ErrRefused marks an event that no retry will get through. It becomes a dead letter.
	ErrRefused = errors.New("refused for good")
	// ErrTooLarge is a refusal that a shorter form of the event may get past.
	ErrTooLarge = errors.New("the event is too large")
)

// Error is a failed Send that says what to do next.
type Error struct {
	Message string
	// Class is ErrRefused, ErrTooLarge or nil.
	Class error
	// RetryAfter is how long the other side asked to be left alone.
	RetryAfter time.Duration
	// Status is that of a webhook's answer, or 0 if there was none.
	Status int
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Class }

// Refused makes an error final.
func Refused(err error) error { return &Error{Message: err.Error(), Class: ErrRefused} }

func tooLarge(err error) error { return &Error{Message: err.Error(), Class: ErrTooLarge} }

// Func makes a function a Sink.
type Func func(ctx context.Context, event journal.Event) error

// Send calls the function.
func (f Func) Send(ctx context.Context, event journal.Event) error { return f(ctx, event) }

// Lines writes one CloudEvent a line.
func Lines(out io.Writer) Sink {
	var mu sync.Mutex
	return Func(func(_ context.Context, event journal.Event) error {
		mu.Lock()
		defer mu.Unlock()
		_, err := out.Write(append(event.CloudEvent(), '\n'))
		return err
	})
}
