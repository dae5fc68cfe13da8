// Package agent is Landfall as a service: jobs, syncs and the change feed, behind an HTTP API.
package agent

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/config"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/kube"
)

// Options configure an agent. Only Journal is needed.
type Options struct {
	Journal journal.Options
	// Local is for one person on their own machine. Nothing is stored in the cluster and nobody is impersonated:
	// Self is the only caller, and the API is not served. The journal cannot be opened again, so make it temporary.
	Local bool
	// Audiences are the token audiences that the agent accepts. With none, the API server's own tokens are accepted.
	Audiences []string

	// Watches and Targets are the feed. With no watches the change log stays empty.
	Watches []pipeline.Watch
	Targets []pipeline.Target
	// Syncs run beside the jobs, and get the same Grace.
	Syncs []config.Sync

	// Concurrency, Share, Queue, Grace and Runners are as in job.Options.
	Concurrency, Share, Queue int
	Grace                     time.Duration
	Runners                   map[job.Type]job.Runner
	// HubIdentity is the user that jobs from NATS run as. If it is nil, the agent takes no jobs from NATS.
	HubIdentity *access.Identity

	Version string
	Log     *slog.Logger
}

// Agent serves one cluster. It is safe for concurrent use.
type Agent struct {
	// Jobs submits, lists, reads, cancels and follows jobs for a caller.
	Jobs *job.Service

	options   Options
	cluster   *kube.Cluster
	journal   *journal.Journal
	authority *access.Authority
	self      *access.Caller // nil unless local
	keys      keys
	hub       *hub // nil without a HubIdentity
	syncs     map[string]ownSync
	registry  *prometheus.Registry
	routes    *http.ServeMux
	limits    *limits
	running   atomic.Bool
}

// Open connects to the journal and reads its jobs. What the agent keeps in the cluster goes into the connection's
// default namespace. Call Run or Serve next, and Close last.
func Open(ctx context.Context, cluster *kube.Cluster, options Options) (*Agent, error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.Journal.Log = options.Log
	a := &Agent{
		options: options, cluster: cluster, authority: access.NewAuthority(cluster, options.Audiences),
		registry: prometheus.NewRegistry(), routes: http.NewServeMux(), limits: newLimits(),
	}
	a.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	var err error
	a.journal, err = journal.Open(ctx, options.Journal)
	if err != nil {
		return nil, err
	}
	if err := a.open(ctx); err != nil {
		a.Close()
		return nil, err
	}
	a.addHealthRoutes()
	if !options.Local {
		a.routes.Handle("/api/", a.guard(a.newAPI()))
	}
	return a, nil
}

func (a *Agent) open(ctx context.Context) (err error) {
	if a.options.Local {
		a.keys = newKeys()
		a.self = a.authority.Self(ctx)
	} else {
		a.keys, err = a.loadKeys(ctx)
	}
	if err != nil {
		return err
	}
	charts := confined.NewPool(0)
	a.openSyncs(charts)
	options := job.Options{
		Key: a.keys.seal, Local: a.options.Local, Tickets: a.ownName() + "-jobs",
		Concurrency: a.options.Concurrency, Share: a.options.Share, Queue: a.options.Queue, Grace: a.options.Grace, Runners: a.options.Runners,
		Announce: slices.ContainsFunc(a.options.Targets, func(t pipeline.Target) bool { return t.Appended }),
		Log:      a.options.Log, Registry: a.registry, Renderers: charts,
	}
	if a.options.HubIdentity != nil {
		a.hub, err = a.openHub(ctx)
		if err != nil {
			return err
		}
		options.OnEnd = a.hub.report
	}
	a.Jobs, err = job.Open(ctx, a.cluster, a.journal, options)
	return err
}

// ownName is the name of the agent's objects in the cluster.
func (a *Agent) ownName() string { return "landfall-agent-" + a.journal.Cluster() }

// Cluster returns the name that the agent was given for its cluster.
func (a *Agent) Cluster() string { return a.journal.Cluster() }

// Self returns the only caller of a local agent, and nil for any other agent.
func (a *Agent) Self() *access.Caller { return a.self }

// As returns a caller for an identity from the agent's own configuration.
func (a *Agent) As(identity access.Identity) (*access.Caller, error) { return a.authority.As(identity) }

// Mount serves a handler beside the API, under a pattern of [http.ServeMux] such as "/". The handler authenticates
// its own requests, with Authenticate.
func (a *Agent) Mount(pattern string, handler http.Handler) { a.routes.Handle(pattern, handler) }

// Handler serves the health routes, the API and all that was mounted.
func (a *Agent) Handler() http.Handler { return a.routes }

// Metrics serves Prometheus metrics, to anybody.
func (a *Agent) Metrics() http.Handler {
	return promhttp.HandlerFor(a.registry, promhttp.HandlerOpts{})
}

// Run runs jobs, syncs and the feed until the context ends, and returns when they have stopped cleanly.
func (a *Agent) Run(ctx context.Context) {
	// The feed stops last, so that the sinks hear how the last jobs ended.
	feeding, stopFeeding := context.WithCancel(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	parts.Go(func() { a.keepFeed(feeding) })
	parts.Go(func() { a.journal.Supervise(feeding) })
	if a.hub != nil {
		parts.Go(func() { a.hub.run(ctx) })
	}
	for _, s := range a.syncs {
		parts.Go(func() { s.keep(ctx) })
	}
	a.running.Store(true)
	context.AfterFunc(ctx, func() { a.running.Store(false) })
	a.Jobs.Run(ctx)
	stopFeeding()
	parts.Wait()
}

// Close closes the journal. It closes neither the cluster nor the sinks.
func (a *Agent) Close() { a.journal.Close() }
