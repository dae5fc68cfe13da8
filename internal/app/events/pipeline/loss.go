package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

// runRepairing starts over whenever a sink meets damage, since a start repairs the files and counts the loss.
func (p *pipeline) runRepairing(ctx context.Context, temporary bool) error {
	if p.Ready != nil {
		p.Ready = sync.OnceFunc(p.Ready)
	}
	for {
		err := p.runJournaled(ctx, temporary)
		if !errors.Is(err, journal.ErrDamaged) {
			return err
		}
		p.Log.Warn(fmt.Sprintf("%v; checking all of the log", err))
		if !delay.For(ctx, leastBackOff) {
			return context.Cause(ctx)
		}
		if err := p.Journal.Restart(ctx); err != nil {
			return err
		}
	}
}

// reportLoss logs what damage has taken from the log, and makes the watches recover as much of it as they can.
func (p *pipeline) reportLoss(ctx context.Context, writer *journal.Writer, deliveries []*delivery) error {
	loss := writer.Loss()
	if loss == (journal.Loss{}) {
		return nil
	}
	p.Metrics.lost.Add(float64(loss.Changes))
	p.Log.Error(describeLoss(loss), "lost", loss.Changes)
	for _, d := range deliveries {
		if d.cursor.Lost > 0 {
			d.metrics.lost.Add(float64(d.cursor.Lost))
			d.log.Error(fmt.Sprintf("sink %s may not have had %d of the lost events", d.Name, d.cursor.Lost), "lost", d.cursor.Lost)
		}
	}
	if loss.Stale {
		if err := feed.Relist(ctx, store{pipeline: p, writer: writer}); err != nil {
			return err
		}
	}
	return writer.Acknowledge(ctx)
}

func describeLoss(loss journal.Loss) string {
	count := fmt.Sprintf("%d stored events", loss.Changes)
	switch {
	case loss.Uncounted && loss.Changes == 0:
		count = "an unknown number of events at its end"
	case loss.Uncounted:
		count += " and an unknown number at its end"
	case loss.Changes == 0:
		count = "no change, but last states, positions or job events"
	}
	remedy := "the watches go back to before the loss, and read from the cluster again"
	if loss.Stale {
		remedy = "the watches list again, and report the net changes as inferred"
	}
	return fmt.Sprintf("the feed's log was damaged and has lost %s (%d records); %s", count, loss.Records, remedy)
}
