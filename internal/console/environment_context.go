package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/namespaces"
	"github.com/landfall-dev/landfall/kube"
)

const (
	contextEvery = 5 * time.Second
	// contextPatience is how long a context may be silent before the page says so.
	contextPatience = 8 * time.Second
)

// contextState is what one context of the kubeconfig runs.
type contextState struct {
	// IsRead is set once the context has answered. What it said is kept while Problem says why it no longer does.
	IsRead  bool
	Problem string
	IsHome  bool
	// Namespace is that of a release which names none.
	Namespace string
	Releases  map[graph.Ref]graph.Summary
	// Refusals say why a namespace may not be read.
	Refusals map[string]string
	Warnings []string
}

// watchContext returns at once, and has no error for what goes wrong with the cluster, so that none holds up the others.
func (v *visit) watchContext(name string, environment project.Environment) (contextState, error) {
	reader := contextReader{project: v.options.Project, name: name}
	for _, release := range environment.Releases {
		reader.namespaces = append(reader.namespaces, release.Namespace)
	}
	reader.namespaces = slices.Compact(slices.Sorted(slices.Values(reader.namespaces)))
	return observe(v, fmt.Sprintf("context %q %q", name, reader.namespaces), reader.follow)
}

type contextReader struct {
	project *Project
	name    string
	// namespaces has an empty name for the context's default.
	namespaces []string

	cluster *kube.Cluster
	isHome  bool
}

func (r *contextReader) follow(ctx context.Context, _ *access.Caller, publish func(contextState)) error {
	defer r.disconnect()
	var state contextState
	publish(state)
	for {
		began := time.Now()
		var (
			next contextState
			err  error
		)
		done := make(chan struct{})
		go func() {
			defer close(done)
			next, err = r.read(ctx)
		}()
		select {
		case <-done:
		case <-time.After(contextPatience):
			state.Problem = cmp.Or(state.Problem, "it has not answered yet")
			publish(state)
			<-done
		}
		// A slow answer is asked for less often. Silence is no load on the cluster, and its end should show soon.
		wait := contextEvery
		if err == nil {
			state, wait = next, max(wait, 3*time.Since(began))
		} else {
			state.Problem = err.Error()
			r.disconnect() // The kubeconfig may have new credentials by the next try.
		}
		publish(state)
		if !delay.For(ctx, min(wait, longestPoll)) {
			return nil
		}
	}
}

func (r *contextReader) disconnect() {
	if r.cluster != nil {
		r.cluster.Close()
		r.cluster = nil
	}
}

func (r *contextReader) read(ctx context.Context) (state contextState, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, promote.DefaultTimeout, fmt.Errorf("no answer within %s", promote.DefaultTimeout))
	defer cancel()
	if r.cluster == nil {
		r.cluster, err = r.project.Connect(ctx, r.name)
		if err != nil {
			return state, cmp.Or(context.Cause(ctx), err)
		}
		r.isHome = Identify(ctx, r.cluster).is(r.project.Home)
	}
	state = contextState{
		IsRead: true, IsHome: r.isHome, Namespace: r.cluster.Namespace(), Releases: map[graph.Ref]graph.Summary{}, Refusals: map[string]string{},
	}
	var wanted []string
	for _, namespace := range r.namespaces {
		wanted = append(wanted, cmp.Or(namespace, state.Namespace))
	}
	var mu sync.Mutex
	listings, err := namespaces.List(ctx, wanted, func(ctx context.Context, namespace string) ([]*graph.Listing, error) {
		listing, err := graph.List(ctx, r.cluster, namespace)
		if namespace == "" || !errors.Is(err, kube.ErrForbidden) {
			return []*graph.Listing{listing}, err
		}
		mu.Lock()
		defer mu.Unlock()
		state.Refusals[namespace] = apierror.Message(err)
		return nil, nil
	})
	if err != nil {
		return state, cmp.Or(context.Cause(ctx), err)
	}
	for _, listing := range listings {
		state.Warnings = append(state.Warnings, listing.Warnings...)
		for _, release := range listing.Releases {
			state.Releases[graph.Ref{Namespace: release.Namespace, Name: release.Release, Tool: release.Tool}] = release
		}
	}
	state.Warnings = slices.Compact(slices.Sorted(slices.Values(state.Warnings)))
	return state, nil
}
