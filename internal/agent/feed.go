package agent

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/lease"
)

// keepFeed runs the feed whenever this replica is the leader, and restarts it after an error. The jobs go on meanwhile.
func (a *Agent) keepFeed(ctx context.Context) {
	if len(a.options.Watches) == 0 && len(a.options.Targets) == 0 {
		return
	}
	leading := promauto.With(a.registry).NewGauge(prometheus.GaugeOpts{
		Name: "landfall_feed_running", Help: "1 while this replica runs the feed.",
	})
	options := pipeline.Options{
		Watches: a.options.Watches, Targets: a.options.Targets, Journal: a.journal, SecretKey: a.keys.digest,
		Log: a.options.Log, Metrics: pipeline.NewMetrics(a.registry),
		Ready: func() {
			leading.Set(1)
			a.options.Log.Info("running the feed")
		},
	}
	const firstWait, longestWait = time.Second, 30 * time.Second
	backoff := delay.Backoff(firstWait, longestWait)
	for {
		began := time.Now()
		err := a.leadFeed(ctx, options)
		leading.Set(0)
		if err != nil && ctx.Err() == nil {
			a.options.Log.Error("the feed has stopped; trying again", "error", err)
		}
		switch {
		case a.journal.Err() != nil:
			// Await below waits until the store is back, so a short pause is enough.
			backoff = delay.Backoff(firstWait/2, longestWait)
		case time.Since(began) > time.Minute:
			// The feed had been working, so this error is a new one.
			backoff = delay.Backoff(firstWait, longestWait)
		}
		if !delay.For(ctx, backoff.Step()) || !a.journal.Await(ctx) {
			return
		}
	}
}

func (a *Agent) leadFeed(ctx context.Context, options pipeline.Options) error {
	if a.options.Journal.URL == "" {
		return pipeline.Run(ctx, a.cluster, options)
	}
	lock, err := lease.Acquire(ctx, a.cluster, a.cluster.Namespace(), a.ownName(), func(holder string) {
		a.options.Log.Info("standing by for the feed", "leader", holder)
	})
	if err != nil {
		return err
	}
	defer lock.Release(0)
	// The Lease only chooses which replica runs the feed. It is the journal that stops an earlier leader from writing.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(lock.Context(), cancel)()
	if err := pipeline.Run(ctx, a.cluster, options); err != nil {
		return err
	}
	return context.Cause(lock.Context())
}
