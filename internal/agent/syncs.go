package agent

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/config"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/app/webhook"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/source/confined"
)

// ownSync is this replica of one of the config's syncs.
type ownSync struct {
	*syncer.Syncer
	webhookSecret func() (string, error)
	log           *slog.Logger
	// refusal is why the sync last could not start. It is nil while nothing has kept it from starting.
	refusal *atomic.Pointer[string]
}

// Syncs returns what the configuration says of each sync, as a status. Its Problem says why this replica could not start it.
func (a *Agent) Syncs() []syncstate.Status {
	var statuses []syncstate.Status
	for _, name := range slices.Sorted(maps.Keys(a.syncs)) {
		status := a.syncs[name].Configured()
		if refusal := a.syncs[name].refusal.Load(); refusal != nil {
			status.Problem = *refusal
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// openSyncs leaves out a sync that cannot be set up, and logs why. Syncs and jobs share the pool, which bounds their memory.
func (a *Agent) openSyncs(charts *confined.Pool) {
	if len(a.options.Syncs) == 0 {
		return
	}
	metrics := syncer.NewMetrics(a.registry)
	a.syncs = map[string]ownSync{}
	for _, entry := range a.options.Syncs {
		log := a.options.Log.With("sync", entry.Options.Name, "serviceAccount", entry.Namespace+"/"+entry.Account)
		entry.Options.Charts, entry.Options.Metrics = charts, metrics
		opened, err := a.openSync(entry, log)
		if err != nil {
			log.Error("the sync cannot start", "error", err)
			continue
		}
		if entry.Namespace == a.cluster.Namespace() {
			log.Warn("the sync's account is in the agent's namespace, so its repository can get at the agent's keys; move it to another")
		}
		a.syncs[opened.Name()] = ownSync{opened, entry.WebhookSecret, log, new(atomic.Pointer[string])}
	}
	a.routes.HandleFunc("/hooks/{name}", a.serveWebhook)
}

func (a *Agent) openSync(entry config.Sync, log *slog.Logger) (*syncer.Syncer, error) {
	cluster, err := access.Identity{Name: "system:serviceaccount:" + entry.Namespace + ":" + entry.Account}.Impersonate(a.cluster)
	if err != nil {
		return nil, err
	}
	options := entry.Options
	options.Log = a.options.Log
	// To a sync, zero means its default.
	options.Grace = max(a.options.Grace, time.Nanosecond)
	if a.Cluster() != journal.DefaultCluster {
		options.Cluster = a.Cluster()
		// The agents of several clusters report on the same commit, and each must keep its own status.
		for i, receiver := range entry.Receivers {
			if receiver.IsStatus() && receiver.Context == "" {
				entry.Receivers[i].Context = "landfall/" + a.Cluster()
			}
		}
	}
	options.Notify, err = notify.New(entry.Receivers, notify.Options{Warn: func(text string) { log.Warn(text) }})
	if err != nil {
		return nil, err
	}
	return syncer.New(cluster.InNamespace(entry.Namespace), options)
}

// keep runs the sync until the context ends. It tries again after a refusal, since the account may get its rights later.
func (s ownSync) keep(ctx context.Context) {
	backoff := delay.Backoff(time.Second, 30*time.Second)
	for {
		if err := s.Run(ctx); err != nil {
			s.log.Error("the sync cannot start; trying again", "error", err)
			s.refusal.Store(new(err.Error()))
		}
		if !delay.For(ctx, backoff.Step()) {
			return
		}
	}
}

// serveWebhook takes no Kubernetes token: the request's signature stands for that.
func (a *Agent) serveWebhook(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	s, found := a.syncs[request.PathValue("name")]
	if !found || s.webhookSecret == nil {
		http.Error(w, "no sync of that name has a webhookSecret", http.StatusNotFound)
		return
	}
	address, _, _ := net.SplitHostPort(request.RemoteAddr)
	// Each sync has its own limits, since behind a proxy all requests come from one address.
	sender := "webhook " + s.Name() + " " + address
	refusals := a.limits.bucket("refused "+sender, refusalRate, refusalBurst)
	var leave func()
	if refusals.Tokens() >= 1 && a.limits.bucket(sender, callerRate, callerBurst).Allow() {
		leave = a.limits.enter(sender, 0) // The body is hashed as it arrives, and takes no memory.
	}
	if leave == nil {
		problemOf(fmt.Errorf("%w from this address", ErrTooManyRequests)).write(w)
		return
	}
	defer leave()
	secret := func() (string, error) {
		text, err := s.webhookSecret()
		if err != nil {
			s.log.Error("cannot check a webhook", "error", err)
		}
		return text, err
	}
	woke := false
	webhook.RotatingHandler(secret, func() {
		woke = true
		s.Wake()
	}).ServeHTTP(w, request)
	if !woke {
		refusals.Reserve()
	}
}
