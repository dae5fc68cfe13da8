package graph

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// debounce is how long a redrawing waits after a change. Changes come in bursts, and on several watches.
	debounce = 100 * time.Millisecond
	// Health also changes with time alone, as when a container outlives its crashes.
	redrawEvery = 2 * time.Second
	// retryEvery is how often a watch that was refused is tried again.
	retryEvery = time.Minute
)

// WatchRelease calls show with a release's graph, and again whenever that changes, by an upgrade too. It follows by
// watches, and rides out a lost connection with [Graph.Stale] set. A release that is removed shows as failed until
// it is back. It returns when the context ends or show returns an error, and at first fails as [Release] does.
// show may keep the graph, and must not change it.
func WatchRelease(ctx context.Context, cluster *kube.Cluster, ref Ref, options Options, show func(*Graph) error) error {
	inv, err := loadRelease(ctx, cluster, ref, options)
	if err != nil {
		return err
	}
	w := newWatcher(cluster, inv, options)
	records := mirror.New(ctx, cluster, func(change mirror.Change) {
		w.recordChanged.Store(true)
		w.wake(change)
	})
	defer records.Close()
	source := recordSource(inv.Ref())
	if err := records.Watch(ctx, source); err != nil {
		return err
	}
	w.records = records
	return w.run(ctx, show)
}

// WatchObject is to [Object] what [WatchRelease] is to [Release].
func WatchObject(ctx context.Context, cluster *kube.Cluster, id manifest.ID, show func(*Graph) error) error {
	inv, err := objectInventory(ctx, cluster, id)
	if err != nil {
		return err
	}
	return newWatcher(cluster, inv, Options{}).run(ctx, show)
}

func recordSource(ref Ref) mirror.Source {
	source := mirror.Source{Kind: kinds.Secret, Namespace: ref.Namespace, MetadataOnly: true}
	source.Selector.Labels = "owner=helm,name=" + ref.Name
	if ref.Tool == Landfall {
		source.Selector.Labels = record.SelectorWithState(ref.Name)
	} else if ref.Driver == helm.ConfigMaps {
		source.Kind = kinds.ConfigMap
	}
	return source
}

type watcher struct {
	cluster   *kube.Cluster
	options   Options
	inventory *inventory
	reporter  *reporter
	view      *view
	records   *mirror.Mirror

	changed       chan struct{}
	recordChanged atomic.Bool
	// removed is the error that says the release is gone. It is nil while the release exists.
	removed error
}

func newWatcher(cluster *kube.Cluster, inv *inventory, options Options) *watcher {
	return &watcher{
		cluster: cluster, options: options, inventory: inv,
		reporter: &reporter{cluster: cluster}, changed: make(chan struct{}, 1),
	}
}

func (w *watcher) wake(mirror.Change) {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watcher) run(ctx context.Context, show func(*Graph) error) error {
	w.view = newView(w.cluster, func() *mirror.Mirror { return mirror.New(ctx, w.cluster, w.wake) })
	defer w.view.close()
	retry := time.NewTicker(retryEvery)
	defer retry.Stop()
	var last *Graph
	for {
		began := time.Now()
		g, err := w.next(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case last != nil && (errors.Is(err, kube.ErrUnreachable) || err != nil && w.view.on(judged).Stale() != nil):
			g = new(*last)
			g.Stale = cmp.Or(g.Stale, err.Error())
		case err != nil:
			return err
		}
		// A large graph in a busy namespace is redrawn less often, so that it takes at most half a core.
		rest := min(redrawEvery, max(debounce, time.Since(began)))
		if !reflect.DeepEqual(g, last) {
			if err := show(g); err != nil {
				return err
			}
			last = g
		}
		select {
		case <-ctx.Done():
		case <-time.After(redrawEvery):
		case <-retry.C:
			w.view.askAgain()
			// The sync's own status is not watched, since few may read it.
			w.recordChanged.CompareAndSwap(false, w.inventory.Sync != nil)
		case <-w.changed:
			delay.For(ctx, rest)
		}
	}
}

func (w *watcher) next(ctx context.Context) (*Graph, error) {
	stale := w.view.on(judged).Stale()
	if w.records != nil {
		source := recordSource(w.inventory.Ref())
		// Without this watch an upgrade would go unnoticed, and whoever may no longer read the record must not go on seeing it.
		if err := w.records.Err(source.Kind, source.Namespace); err != nil {
			return nil, err
		}
		if stale == nil {
			stale = w.records.Stale()
		}
	}
	if stale != nil {
		return nil, stale
	}
	if w.recordChanged.Swap(false) {
		if err := w.reload(ctx); err != nil {
			w.recordChanged.Store(true)
			return nil, err
		}
	}
	if w.removed != nil {
		info := w.inventory.Info
		info.Status = string(record.Removed)
		problem := health.Problem{Severity: health.SeverityError, Reason: "Removed", Message: w.removed.Error()}
		return &Graph{Verdict: rollout.Failed, Info: info, Objects: []Node{}, Edges: []Edge{}, Problems: []health.Problem{problem}}, nil
	}
	// A run that is killed changes nothing that is watched.
	if time.Since(w.inventory.runSeen) >= redrawEvery {
		w.inventory.lookAtRun(ctx, w.cluster)
	}
	return w.reporter.graph(ctx, w.view, w.inventory, w.options)
}

func (w *watcher) reload(ctx context.Context) error {
	inv, err := loadRelease(ctx, w.cluster, w.inventory.Ref(), w.options)
	if errors.Is(err, kube.ErrNotFound) {
		w.removed = err
		return nil
	}
	if err != nil {
		return err
	}
	// The pods of the revision before may still print its Secrets, so the redactor keeps those.
	w.reporter.secretsOf(w.inventory).add(inv)
	if inv.Number != w.inventory.Number || inv.pending != w.inventory.pending {
		w.view.askAgain()
	}
	w.inventory, w.removed = inv, nil
	return nil
}
