// Package repair keeps releases as their records have them. It watches the metadata of their objects, has the engine
// compare and put back those that someone has touched, and reports what it found. docs/drift-repair.md has the rules.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// workers is how many releases are inspected at once.
const workers = 16

// Options say where a [Keeper] reports. Both may be nil.
type Options struct {
	// Warn is told when drift cannot be watched or looked for. It must not call the Keeper.
	Warn func(message string)
	// OnDrift is told of each repair, once of drift that stays, and when that has gone. The calls for one release come
	// in order, and may call the Keeper.
	OnDrift func(namespace, release string, drift syncstate.Drift)
}

// Keeper looks after any number of releases with one set of watches. It is safe for concurrent use, and must be closed.
type Keeper struct {
	cluster *kube.Cluster
	options Options
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	queue   workqueue.TypedDelayingInterface[ownership.Owner]

	// mu guards the fields below, and all that they lead to. It is never held during a request.
	mu sync.Mutex
	// changed is signalled when an inspection ends, a watch has listed, or a release is let go.
	changed  *sync.Cond
	releases map[ownership.Owner]*release
	kinds    map[schema.GroupKind]*kind
	// objects has more than one element for an ID if a release has adopted another's object.
	objects map[manifest.ID][]*object
}

// New returns a Keeper that works until the context ends or it is closed.
func New(ctx context.Context, cluster *kube.Cluster, options Options) *Keeper {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	if options.OnDrift == nil {
		options.OnDrift = func(string, string, syncstate.Drift) {}
	}
	k := &Keeper{
		cluster:  cluster,
		options:  options,
		queue:    workqueue.NewTypedDelayingQueue[ownership.Owner](),
		releases: map[ownership.Owner]*release{},
		kinds:    map[schema.GroupKind]*kind{},
		objects:  map[manifest.ID][]*object{},
	}
	k.changed = sync.NewCond(&k.mu)
	k.ctx, k.stop = context.WithCancel(ctx)
	context.AfterFunc(k.ctx, k.queue.ShutDown)
	for range workers {
		k.running.Go(k.work)
	}
	return k
}

// Keep starts to look after a release, or reads its record again. Without repair, drift is only reported.
// It does not block.
func (k *Keeper) Keep(namespace, name string, repair bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.release(namespace, name)
	r.kept, r.repairs, r.retry = true, repair, retry{}
	r.stale, r.hasLearnt = !r.hasLearnt, false
	for _, o := range r.objects {
		o.retry = retry{}
		// What was only reported may have to be repaired now, and a UID that could not be recorded may be now.
		seen := o.watch.seen[keyOf(o.id)]
		if o.report.Outcome == syncstate.Reported || r.stale && seen != nil && seen.uid != o.uid {
			o.suspect(0)
		}
	}
	k.schedule(r)
}

// Pause returns once no repair of the release is under way. None starts until the next Keep, which catches up.
func (k *Keeper) Pause(namespace, name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.release(namespace, name)
	r.kept, r.hasLearnt = false, false
	k.changed.Broadcast()
	for r.inspecting {
		k.changed.Wait()
	}
}

// Learn takes the latest revision from a run of a paused release, so that the next Keep need not read the record.
func (k *Keeper) Learn(latest *record.Revision) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if latest == nil {
		return
	}
	r := k.releases[ownership.Owner{Namespace: latest.Namespace, Name: latest.Release}]
	if r == nil || r.kept {
		return
	}
	r.hasLearnt = latest.Status.Good() && engine.IsSettled(latest.Head)
	if r.hasLearnt {
		k.track(r, plan.Repairable(latest, latest))
	}
}

// Recall takes the reports of an earlier process, before the release's first Keep. Those that are still true are not
// made again, and the others are resolved.
func (k *Keeper) Recall(namespace, name string, reports []syncstate.Drift) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.release(namespace, name)
	for _, report := range reports {
		if report.IsOpen() && r.objects[report.Object] == nil {
			r.unclaimed = append(r.unclaimed, report)
		}
	}
}

// Forget stops looking after a release. It does not wait for a repair that is under way: call Pause first for that.
func (k *Keeper) Forget(namespace, name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.releases[ownership.Owner{Namespace: namespace, Name: name}]
	if r == nil {
		return
	}
	k.track(r, nil)
	r.kept, r.hasLearnt, r.unclaimed = false, false, nil
	r.forgotten = true
	k.dropIfForgotten(r)
	k.changed.Broadcast()
}

// Settle waits until each kept release has been compared with the cluster, and all that this found has been reported.
// It does not wait for a repair that is backing off. Its error names the releases that could not be compared.
func (k *Keeper) Settle(ctx context.Context) error {
	wake := func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.changed.Broadcast()
	}
	defer context.AfterFunc(ctx, wake)()
	defer context.AfterFunc(k.ctx, wake)()
	k.mu.Lock()
	defer k.mu.Unlock()
	for !k.isSettled() {
		if err := cmp.Or(context.Cause(ctx), context.Cause(k.ctx)); err != nil {
			return err
		}
		k.changed.Wait()
	}
	var failures []error
	for _, r := range k.releases {
		if r.kept && r.err != nil {
			failures = append(failures, fmt.Errorf("look for drift in %s: %w", r.Mark(), r.err))
		}
	}
	return errors.Join(failures...)
}

func (k *Keeper) isSettled() bool {
	for _, r := range k.releases {
		if !r.isSettled() {
			return false
		}
	}
	return true
}

// Close ends the watches and the repairs, and waits for them.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.stop() // No watch starts once the context has ended.
	k.mu.Unlock()
	k.running.Wait()
}
