// Package pipeline runs watches into sinks, by way of the journal. `landfall watch` and the agent share it.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/compat/argo"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

// grace is how long a stopping pipeline waits for each of: a Send under way, a temporary backlog, and the journal.
const grace = 5 * time.Second

// Watch is one watch. The pipeline sets its Notify and its SecretKey.
type Watch struct {
	feed.Options
	Argo argo.Origin
}

// Target is a sink, and what it gets.
type Target struct {
	// Name is the key under which the sink's position is stored, so it must stay the same across restarts.
	Name string
	Sink sink.Sink
	// Watches names the watches whose changes it gets. None means all.
	Watches []string
	// Appended also gives it the events of journal.Append.
	Appended bool
	// Argo asks for changes in Argo Events' format.
	Argo bool
	// Parallel is how many events, of different objects, may be under way at once: one by default.
	Parallel int
	// Local marks a sink that needs no backlog when it is the only one, such as standard output.
	Local bool
}

// Options say what to run.
type Options struct {
	Watches []Watch
	Targets []Target
	// Journal makes the run durable. Without one, backlogs are kept in a temporary folder, within Backlog.
	Journal *journal.Journal
	Backlog int64
	// SecretKey is feed.Options.SecretKey. It must be the same on every replica, and must not be in the journal.
	SecretKey []byte
	// Log gets whole sentences, with the watch or the sink as an attribute too.
	Log *slog.Logger
	// Metrics may be nil, and may serve one run after another.
	Metrics *Metrics
	// Ready is called once every watch is running or waits for its kind.
	Ready func()
}

type pipeline struct {
	Options
	cluster *kube.Cluster
	name    string
	origins map[string]argo.Origin
}

// Run takes the feed over and runs it until the context ends, which is no error. It returns journal.ErrTakenOver if
// another process does the same. It closes neither the journal nor the sinks.
func Run(ctx context.Context, cluster *kube.Cluster, options Options) error {
	p := &pipeline{Options: options, cluster: cluster, name: journal.DefaultCluster, origins: map[string]argo.Origin{}}
	p.Log = cmp.Or(p.Log, slog.New(slog.DiscardHandler))
	if p.Metrics == nil {
		p.Metrics = NewMetrics(nil)
	}
	for _, watch := range p.Watches {
		if err := watch.Validate(); err != nil {
			return err
		}
		p.origins[watch.Name] = watch.Argo
	}
	var err error
	switch {
	case p.Journal != nil:
		p.name = p.Journal.Cluster()
		err = p.runRepairing(ctx, false)
	case len(p.Targets) == 1 && p.Targets[0].Local:
		err = abandon(ctx, grace, func() error { return p.runDirect(ctx) })
	default:
		err = p.runTemporary(ctx)
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}

// runDirect sends changes straight to the only sink, with no backlog. A slow reader holds the watches back. They
// catch up afterwards, with inferred changes if the API server's history has run out.
func (p *pipeline) runDirect(ctx context.Context) error {
	d := p.newDelivery(p.Targets[0])
	return p.runWatches(ctx, func(ctx context.Context, options feed.Options) error {
		return feed.Watch(ctx, p.cluster, options, func(change feed.Change) error {
			event, err := p.eventOf(options.Name, change)
			if err != nil || !d.wants(event) {
				return err
			}
			if err := d.try(ctx, event); err != nil {
				return fmt.Errorf("write to %s: %w", d.Name, err)
			}
			return nil
		})
	})
}

func (p *pipeline) runTemporary(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "landfall-backlog-")
	if err != nil {
		return fmt.Errorf("make a folder for the backlog: %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	p.Journal, err = journal.Open(ctx, journal.Options{Dir: dir, Backlog: p.Backlog, Log: p.Log})
	if err != nil {
		return err
	}
	defer p.Journal.Close()
	return p.runRepairing(ctx, true)
}

func (p *pipeline) runJournaled(ctx context.Context, temporary bool) error {
	writer, err := p.Journal.Lead(ctx)
	if err != nil {
		return err
	}
	deliveries, err := p.openDeliveries(ctx, writer)
	if err == nil {
		err = p.reportLoss(ctx, writer, deliveries)
	}
	if err == nil {
		err = p.runBoth(ctx, writer, deliveries, temporary)
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*grace)
	defer cancel()
	if closeErr := writer.Close(closing); closeErr != nil {
		return closeErr // if the writer has failed, that is what caused err
	}
	return err
}

func (p *pipeline) openDeliveries(ctx context.Context, writer *journal.Writer) ([]*delivery, error) {
	var deliveries []*delivery
	for _, target := range p.Targets {
		if slices.ContainsFunc(deliveries, func(d *delivery) bool { return d.Name == target.Name }) {
			return nil, fmt.Errorf("%w: two sinks are named %s", kube.ErrInvalid, target.Name)
		}
		if target.Local {
			target.Sink = interruptible(target.Sink)
		}
		d := p.newDelivery(target)
		var err error
		d.cursor, err = writer.Cursor(ctx, target.Name)
		if err != nil {
			return nil, err
		}
		if d.cursor.Missed > 0 {
			d.metrics.lost.Add(float64(d.cursor.Missed))
			const lostEvents = "sink %s has lost %d events, which left the log while it was not configured or by damage"
			d.log.Error(fmt.Sprintf(lostEvents, d.Name, d.cursor.Missed), "lost", d.cursor.Missed)
		}
		deliveries = append(deliveries, d)
	}
	for name, waiting := range writer.Abandoned() {
		if waiting > 0 {
			p.Log.Warn(fmt.Sprintf("sink %s is no longer configured, and is %d events behind; the log does not wait for it", name, waiting),
				"sink", name)
		}
	}
	return deliveries, nil
}

// runBoth runs the watches and the deliveries. It stops the watches first, so that a temporary backlog can drain.
func (p *pipeline) runBoth(ctx context.Context, writer *journal.Writer, deliveries []*delivery, temporary bool) error {
	delivering, stopDelivering := context.WithCancel(context.WithoutCancel(ctx))
	defer stopDelivering()
	group, watching := errgroup.WithContext(ctx)
	for _, d := range deliveries {
		group.Go(func() error {
			if err := d.run(delivering); delivering.Err() == nil {
				return err
			}
			return nil
		})
	}
	group.Go(func() error { return p.supervise(watching, writer, deliveries) })
	group.Go(func() error {
		defer stopDelivering()
		err := p.runWatches(watching, func(ctx context.Context, options feed.Options) error {
			return feed.Resume(ctx, p.cluster, options, store{p, options.Name, writer})
		})
		if temporary {
			drain(delivering, writer, deliveries)
		}
		return err
	})
	err := group.Wait()
	for _, d := range deliveries {
		p.Metrics.setLag(d.Name, journal.Lag{})
		if lag := d.cursor.Lag(); temporary && lag.Events > 0 {
			d.log.Error(fmt.Sprintf("sink %s never got its last %d events; with --state they would wait for the next start", d.Name, lag.Events))
		}
	}
	return err
}

func drain(ctx context.Context, writer *journal.Writer, deliveries []*delivery) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if writer.Flush(ctx) != nil {
		return
	}
	for _, d := range deliveries {
		for d.cursor.Lag().Events > 0 && delay.For(ctx, 10*time.Millisecond) {
			continue
		}
	}
}
