package deploy

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// freshFor is how long a namespace's lists serve the releases that start. A later one must see a suspension made since.
	freshFor = time.Second
	// storeLimit bounds the storing of a state, which goes on after Ctrl-C.
	storeLimit = 10 * time.Second
)

// stored reads what the cluster has of the releases, with two requests for all of a namespace that start together.
type stored struct {
	cluster *kube.Cluster
	mu      sync.Mutex
	lists   map[string]*listing
}

type listing struct {
	began  time.Time
	once   sync.Once
	states []syncstate.State
	heads  []record.Head
	err    error
}

// before is what the cluster had of one release when its run began.
type before struct {
	state syncstate.State
	// deployed is zero if there was no good revision, or it is not known.
	deployed record.Head
}

func newStored(cluster *kube.Cluster) *stored {
	return &stored{cluster: cluster, lists: map[string]*listing{}}
}

func (s *stored) read(ctx context.Context, namespace, release string) (before, error) {
	s.mu.Lock()
	list := s.lists[namespace]
	if list == nil || time.Since(list.began) > freshFor {
		list = &listing{began: time.Now()}
		s.lists[namespace] = list
	}
	s.mu.Unlock()
	list.once.Do(func() {
		var reading errgroup.Group
		reading.Go(func() (err error) {
			list.states, err = syncstate.List(ctx, s.cluster, namespace)
			return err
		})
		list.heads, _ = record.Heads(ctx, s.cluster, namespace, "") // They only save a request later.
		list.err = reading.Wait()
	})
	var found before
	if i := slices.IndexFunc(list.states, func(state syncstate.State) bool { return state.Release == release }); i >= 0 {
		found.state = list.states[i]
	} else if list.err != nil {
		// The error may be about another release's state.
		var err error
		found.state, err = syncstate.Get(ctx, s.cluster, namespace, release)
		if err != nil {
			return before{}, err
		}
	}
	if head, isDeployed := record.Deployed(filter.Keep(list.heads, func(h record.Head) bool { return h.Release == release })); isDeployed {
		found.deployed = head
	}
	return found, nil
}

func (r *releaseRun) readStored(ctx context.Context, timeout op.Duration) (before, error) {
	limit, _ := timeout.Parse() // The file and the flag have been checked.
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(limit, rollout.DefaultTimeout))
	defer cancel()
	return r.stored.read(ctx, r.outcome.Namespace, r.outcome.Release)
}

// remember stores which input and commit the release has after a good verdict. It asks nothing if that is as it was.
func (r *releaseRun) remember(ctx context.Context, was before) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeLimit)
	defer cancel()
	head := was.deployed
	if head.Number == 0 || head.Number != r.outcome.Result.Revision {
		var (
			found bool
			err   error
		)
		head, found, err = engine.Deployed(ctx, r.cluster.InNamespace(r.outcome.Namespace), r.outcome.Release)
		// If another run has made a revision since, this one's input is no longer what the release has.
		if err != nil || !found || head.Number != r.outcome.Result.Revision {
			return err
		}
	}
	arrival := arrival{
		environment: r.environment.Name, input: syncstate.Input{Digest: r.step.digest, Commit: r.Commit},
		content: head.Origin.Digest, isNewRevision: head.Number != was.deployed.Number, at: r.cluster.Now().UTC(),
	}
	after := was.state
	arrival.note(&after)
	if reflect.DeepEqual(after, was.state) {
		return nil
	}
	_, err := syncstate.Update(ctx, r.cluster, r.outcome.Namespace, r.outcome.Release, arrival.note)
	return err
}

// arrival is a good verdict on an input.
type arrival struct {
	environment   string
	input         syncstate.Input
	content       string
	isNewRevision bool
	at            time.Time
}

// note changes nothing that the state points to, so that a shallow copy can be compared with the original.
func (a arrival) note(state *syncstate.State) {
	// What proved itself for one environment says nothing of another.
	if state.Environment != a.environment {
		state.Environment, state.Applied, state.Arrivals = a.environment, nil, nil
	}
	if was := state.Applied; was == nil || was.Digest != a.input.Digest || was.Content != a.content || a.isNewRevision {
		state.Applied = &syncstate.Applied{Input: a.input, Content: a.content, At: a.at}
	}
	if state.Attempt != nil && state.Attempt.Digest == a.input.Digest {
		state.Attempt = nil
	}
	isKnown := slices.ContainsFunc(state.Arrivals, func(known syncstate.Arrival) bool { return known.Commit == a.input.Commit })
	if a.input.Commit != "" && !isKnown {
		state.Arrivals = append(slices.Clip(state.Arrivals), syncstate.Arrival{Commit: a.input.Commit, At: a.at})
	}
}
