package pipeline

import (
	"context"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
)

// abandon runs work and returns its result. If work is still running when patience has passed since the context
// ended, abandon returns without it. A write to a pipe that nobody reads cannot be cancelled in any other way.
func abandon(ctx context.Context, patience time.Duration, work func() error) error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(patience):
		return context.Cause(ctx)
	}
}

// interruptible makes a local sink's Send return when its context ends.
func interruptible(local sink.Sink) sink.Sink {
	return sink.Func(func(ctx context.Context, event journal.Event) error {
		return abandon(ctx, 0, func() error { return local.Send(ctx, event) })
	})
}
