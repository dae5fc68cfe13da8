package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	leastBackOff = 100 * time.Millisecond
	mostBackOff  = 30 * time.Second
	// mostRetryAfter caps a server's Retry-After, which may be longer than the back-off.
	mostRetryAfter = 10 * time.Minute
)

// delivery sends the log's events to one sink.
type delivery struct {
	Target
	pipeline *pipeline
	cursor   *journal.Cursor
	log      *slog.Logger
	metrics  sinkMetrics

	mu       sync.Mutex
	failedAt time.Time // when an error was last logged, or zero while the sink works
}

func (p *pipeline) newDelivery(target Target) *delivery {
	return &delivery{Target: target, pipeline: p, log: p.Log.With("sink", target.Name), metrics: p.Metrics.forSink(target.Name)}
}

func (d *delivery) wants(event journal.Event) bool {
	switch {
	case event.OnlyFor != "":
		return event.OnlyFor == d.Name
	case !event.IsChange():
		return d.Appended
	}
	return len(d.Watches) == 0 || slices.Contains(d.Watches, event.Watch)
}

func (d *delivery) run(ctx context.Context) error {
	// On shutdown, a Send that is under way gets time to finish. Otherwise a restart would repeat an event that arrived.
	sending, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() {
		delay.For(sending, grace)
		abort()
	})()
	return d.cursor.Read(ctx, func(events []journal.Event) error {
		for len(events) > 0 && ctx.Err() == nil {
			window := events[:d.windowSize(events)]
			done := make([]bool, len(window))
			var sends sync.WaitGroup
			for i, event := range window {
				send := func() { done[i] = !d.wants(event) || d.cursor.IsDone(event) || d.deliver(ctx, sending, event) }
				if i == len(window)-1 {
					send()
				} else {
					sends.Go(send)
				}
			}
			sends.Wait()
			d.cursor.Advance(window, done)
			events = events[len(window):]
		}
		return ctx.Err()
	})
}

// windowSize counts the events that may be sent at once: a window ends before an object's second event.
func (d *delivery) windowSize(events []journal.Event) int {
	size := 1
	for ; size < min(d.Parallel, len(events)); size++ {
		next := events[size]
		if slices.ContainsFunc(events[:size], func(e journal.Event) bool { return e.Subject == next.Subject }) {
			break
		}
	}
	return size
}

// deliver tries until the event has arrived or is a dead letter, and reports false if the context ended first.
func (d *delivery) deliver(ctx, sending context.Context, event journal.Event) bool {
	backoff := delay.Backoff(leastBackOff, mostBackOff)
	for {
		err := d.try(sending, event)
		if errors.Is(err, sink.ErrRefused) || errors.Is(err, sink.ErrTooLarge) {
			err = d.bury(sending, event, err)
		}
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		d.noteError(err)
		wait := backoff.Step()
		if sendErr := new(sink.Error); errors.As(err, &sendErr) {
			wait = max(wait, min(sendErr.RetryAfter, mostRetryAfter))
		}
		if !delay.For(ctx, wait) {
			return false
		}
	}
}

// try sends an event once, in shorter forms if it is too large.
func (d *delivery) try(ctx context.Context, event journal.Event) error {
	err := d.send(ctx, event)
	for _, shorten := range shorteners {
		if !errors.Is(err, sink.ErrTooLarge) || !event.IsChange() {
			break
		}
		event, err = shorten.apply(event)
		if err == nil {
			err = d.send(ctx, event)
		}
	}
	if err != nil {
		d.metrics.failed.Inc()
		return err
	}
	if event.Omitted != "" {
		d.log.Warn(fmt.Sprintf("an event about %s was too large for sink %s, and went without: %s", event.Object.Short(), d.Name, event.Omitted))
	}
	d.metrics.delivered.Inc()
	d.noteSuccess()
	return nil
}

func (d *delivery) send(ctx context.Context, event journal.Event) (err error) {
	if d.Argo {
		event, err = d.pipeline.origins[event.Watch].Convert(event)
		if err != nil {
			return sink.Refused(err)
		}
	}
	return d.Sink.Send(ctx, event)
}

func (d *delivery) bury(ctx context.Context, event journal.Event, refusal error) error {
	if err := d.pipeline.Journal.Bury(ctx, d.Name, event, refusal.Error()); err != nil {
		return fmt.Errorf("%v, and it cannot be set aside: %w", refusal, err)
	}
	d.metrics.dead.Inc()
	d.log.Error(fmt.Sprintf("sink %s refused the event %s about %s, which is now a dead letter: %v", d.Name, event.ID, event.Subject, refusal))
	return nil
}

func (d *delivery) noteError(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.failedAt) > reminder {
		d.failedAt = time.Now()
		d.log.Warn(fmt.Sprintf("sink %s: %v; trying again", d.Name, err))
	}
}

func (d *delivery) noteSuccess() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.failedAt.IsZero() {
		d.failedAt = time.Time{}
		d.log.Info(fmt.Sprintf("sink %s takes events again", d.Name))
	}
}

// supervise publishes each sink's lag and says when it is at the bound, until the context or the writer ends.
func (p *pipeline) supervise(ctx context.Context, writer *journal.Writer, deliveries []*delivery) error {
	toldAt := map[string]time.Time{}
	for {
		for _, d := range deliveries {
			lag := d.cursor.Lag()
			p.Metrics.setLag(d.Name, lag)
			if lag.Full && time.Since(toldAt[d.Name]) > reminder {
				toldAt[d.Name] = time.Now()
				d.log.Error(fmt.Sprintf("the backlog of sink %s is full, at %d events: all watches pause until it takes some or is removed",
					d.Name, lag.Events))
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-writer.Done():
			return writer.Close(ctx)
		case <-time.After(250 * time.Millisecond):
		}
	}
}
