package repair

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/throttling"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// kind holds the watches of one kind, by their namespaces. There is only one, for all of them, unless that was forbidden.
type kind struct {
	watches      map[string]*watch
	perNamespace bool
}

type watchState int

const (
	listing watchState = iota
	watching
	// refused is the state while the kind is not served or may not be watched. Each retry then inspects the objects.
	refused
)

type key struct{ namespace, name string }

func keyOf(id manifest.ID) key { return key{id.Namespace, id.Name} }

// watch follows the metadata of one kind, in one namespace or in all.
type watch struct {
	kind      schema.GroupKind
	namespace string
	stop      context.CancelFunc
	state     watchState
	objects   map[*object]struct{}
	// seen holds the objects that are tracked or bear a release's mark. A run writes them before the Keeper hears of them.
	seen map[key]*sighting
}

func (k *Keeper) joinWatch(o *object) {
	groupKind := o.id.GroupKind()
	if k.kinds[groupKind] == nil {
		k.kinds[groupKind] = &kind{watches: map[string]*watch{}}
	}
	of, namespace := k.kinds[groupKind], ""
	if of.perNamespace {
		namespace = o.id.Namespace
	}
	if of.watches[namespace] == nil {
		ctx, stop := context.WithCancel(throttling.WaitOut(k.ctx))
		w := &watch{kind: groupKind, namespace: namespace, stop: stop, objects: map[*object]struct{}{}, seen: map[key]*sighting{}}
		of.watches[namespace] = w
		if ctx.Err() == nil {
			k.running.Go(func() { k.runWatch(ctx, w) })
		}
	}
	o.watch = of.watches[namespace]
	o.watch.objects[o] = struct{}{}
}

func (k *Keeper) leaveWatch(o *object) {
	w := o.watch
	delete(w.objects, o)
	if len(w.objects) == 0 {
		w.stop()
		delete(k.kinds[w.kind].watches, w.namespace)
	}
}

// runWatch starts the watch again whenever the server has refused it, since a CRD or a Role may come later.
func (k *Keeper) runWatch(ctx context.Context, w *watch) {
	var refusals retry
	for {
		began := time.Now()
		resource, err := k.cluster.Resource(ctx, w.kind.WithVersion(""))
		if err == nil {
			err = resource.Watch(ctx, kube.WatchOptions{Namespace: w.namespace, MetadataOnly: true}, func(event kube.WatchEvent) error {
				return k.handle(ctx, w, resource, event)
			})
		}
		k.noteRefusal(ctx, w, err, resource != nil && resource.Namespaced)
		if time.Since(began) > longestRetry {
			refusals = retry{}
		}
		refusals.fail(time.Now())
		if !delay.For(ctx, time.Until(refusals.next)) {
			return
		}
	}
}

func (k *Keeper) noteRefusal(ctx context.Context, w *watch, err error, namespaced bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case apierrors.IsForbidden(err) && namespaced && !k.kinds[w.kind].perNamespace:
		k.kinds[w.kind].perNamespace = true
		for o := range w.objects {
			k.leaveWatch(o)
			k.joinWatch(o)
		}
	default:
		k.poll(w, err)
	}
}

// poll has the objects inspected once, because their watch cannot vouch for them.
func (k *Keeper) poll(w *watch, why error) {
	if w.state != refused {
		k.options.Warn(fmt.Sprintf("cannot watch %s for drift, and polls instead: %v", w.kind, why))
	}
	w.state = refused
	clear(w.seen)
	for o := range w.objects {
		o.suspect(0)
		k.schedule(o.release)
	}
	k.changed.Broadcast()
}
