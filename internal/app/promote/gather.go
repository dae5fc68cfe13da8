package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/k8s/namespaces"
	"github.com/landfall-dev/landfall/kube"
)

// DefaultTimeout is how long a cluster may take over each step: connecting, giving its states, and giving its health.
const DefaultTimeout = time.Minute

// Connect reaches a context of the kubeconfig, or the current one if the name is empty.
type Connect func(ctx context.Context, name string) (*kube.Cluster, error)

// fleet is the clusters of the earlier environment. What goes wrong with one is a fact, and no error.
type fleet struct {
	timeout time.Duration
	// clusters has nil for one that was not reached. It is in the order of facts.
	clusters []*kube.Cluster
	facts    []Facts
}

// openFleet's error is a mistake in how the command was called.
func openFleet(ctx context.Context, connect Connect, environment project.Environment, timeout time.Duration) (*fleet, error) {
	contexts := environment.ContextsOrCurrent()
	f := &fleet{timeout: timeout, clusters: make([]*kube.Cluster, len(contexts)), facts: make([]Facts, len(contexts))}
	errs := make([]error, len(contexts))
	f.each(ctx, func(ctx context.Context, i int) error {
		f.facts[i].Context = contexts[i]
		f.clusters[i], errs[i] = connect(ctx, contexts[i])
		if errs[i] == nil {
			f.facts[i].Namespace = f.clusters[i].Namespace()
		}
		return errs[i]
	})
	if i := slices.IndexFunc(errs, op.Invalid.Matches); i >= 0 {
		f.close()
		return nil, errs[i]
	}
	return f, nil
}

func (f *fleet) close() {
	for _, cluster := range f.clusters {
		if cluster != nil {
			cluster.Close()
		}
	}
}

// each takes a step on all the clusters that have had no problem, at once.
func (f *fleet) each(ctx context.Context, step func(ctx context.Context, i int) error) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("no answer within %s", short(f.timeout)))
	defer cancel()
	var running sync.WaitGroup
	for i := range f.facts {
		if f.facts[i].Problem != "" {
			continue
		}
		running.Go(func() {
			err := step(ctx, i)
			if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			if err != nil {
				f.facts[i].Problem = err.Error()
			}
		})
	}
	running.Wait()
}

// unreadable has an objection for each cluster with a problem.
func (f *fleet) unreadable() []Objection {
	var objections []Objection
	for _, facts := range f.facts {
		if facts.Problem != "" {
			objections = append(objections, facts.unreadable())
		}
	}
	return objections
}

// readStates reads what deploy and sync have stored of the releases.
func (f *fleet) readStates(ctx context.Context, releases []Wanted) {
	f.each(ctx, func(ctx context.Context, i int) error {
		f.facts[i].expect(releases)
		return f.facts[i].readStates(ctx, f.clusters[i])
	})
}

// readAll reads the health first and the states last, so that a run which begins in between is seen.
func (f *fleet) readAll(ctx context.Context, releases []Wanted) {
	f.each(ctx, func(ctx context.Context, i int) error {
		facts := &f.facts[i]
		facts.expect(releases)
		// The soak ends when the health is read, and not when the last answer comes.
		facts.Now = f.clusters[i].Now()
		if err := facts.readHealth(ctx, f.clusters[i]); err != nil {
			return err
		}
		return facts.readStates(ctx, f.clusters[i])
	})
}

func (f *Facts) expect(releases []Wanted) {
	f.Releases = map[Key]ReleaseFacts{}
	for _, release := range releases {
		f.Releases[f.keyOf(release)] = ReleaseFacts{}
	}
}

func (f *Facts) readHealth(ctx context.Context, cluster *kube.Cluster) error {
	keys := slices.Collect(maps.Keys(f.Releases))
	refs := make([]graph.Ref, len(keys))
	for i, key := range keys {
		refs[i] = graph.Ref{Namespace: key.Namespace, Name: key.Name}
	}
	inspections, err := graph.Inspect(ctx, cluster, refs)
	if err != nil {
		return err
	}
	for i, key := range keys {
		f.Releases[key] = ReleaseFacts{Inspection: inspections[i]}
	}
	return nil
}

func (f *Facts) readStates(ctx context.Context, cluster *kube.Cluster) error {
	var places []string
	for key := range f.Releases {
		places = append(places, key.Namespace)
	}
	states, err := namespaces.List(ctx, places, func(ctx context.Context, namespace string) ([]syncstate.State, error) {
		return syncstate.List(ctx, cluster, namespace)
	})
	if err != nil {
		return err
	}
	statuses := map[Key]syncstate.Status{}
	for _, state := range states {
		key := Key{state.Namespace, state.Release}
		release, isWanted := f.Releases[key]
		if !isWanted {
			continue
		}
		release.State = state
		if state.Sync != nil {
			name := Key{state.Sync.Namespace, state.Sync.Name}
			if _, known := statuses[name]; !known {
				statuses[name], err = syncstate.GetStatus(ctx, cluster, *state.Sync)
				if err != nil {
					return err
				}
			}
			release.Sync = statuses[name]
		}
		f.Releases[key] = release
	}
	return nil
}
