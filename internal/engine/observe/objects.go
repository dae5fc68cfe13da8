// Package observe reads from the cluster what the planner and the guards of a prune need to know. It writes nothing.
package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Objects reads the live objects of a bundle in as few requests as it can: first their metadata, and later the
// content of those that the planner asks for.
type Objects struct {
	session *session.Session
	groups  []*group

	mu    sync.Mutex
	state plan.State
}

// group is the objects of one kind in one namespace, which one list can cover.
type group struct {
	objects []*plan.Object
	// listed is how many objects of the kind the namespace holds, or -1 if it may not be listed.
	listed int
}

// NewObjects leaves out the objects whose kinds are not served.
func NewObjects(s *session.Session, objects []plan.Object) *Objects {
	type key struct {
		kind      schema.GroupVersionKind
		namespace string
	}
	o := &Objects{session: s, state: plan.State{
		Objects:     map[manifest.ID]*plan.Live{},
		Autoscalers: map[string][]*autoscalingv1.HorizontalPodAutoscaler{},
	}}
	byKey := map[key]*group{}
	for i := range objects {
		object := &objects[i]
		if object.Resource == nil {
			continue
		}
		k := key{object.GVK, object.ID.Namespace}
		if byKey[k] == nil {
			byKey[k] = &group{}
			o.groups = append(o.groups, byKey[k])
		}
		byKey[k].objects = append(byKey[k].objects, object)
	}
	return o
}

// State returns what has been read. Later reads change its maps.
func (o *Objects) State() plan.State { return o.state }

func (o *Objects) get(id manifest.ID) *plan.Live {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.state.Objects[id]
}

func (o *Objects) set(object *plan.Object, live *plan.Live) {
	if live != nil {
		live.Fingerprint = object.Fingerprint(live, o.session.Owner.Manager())
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if live == nil {
		delete(o.state.Objects, object.ID)
	} else {
		o.state.Objects[object.ID] = live
	}
}

// ReadMetadata makes one list for each kind and namespace, and also lists the autoscalers.
func (o *Objects) ReadMetadata(ctx context.Context) error {
	reading, ctx := errgroup.WithContext(ctx)
	reading.Go(func() error { return o.listAutoscalers(ctx) })
	reading.Go(func() error {
		if err := session.Each(ctx, o.session, o.groups, o.listMetadata); err != nil {
			return err
		}
		var unlisted []*plan.Object
		for _, g := range o.groups {
			if g.listed < 0 {
				unlisted = append(unlisted, g.objects...)
			}
		}
		return session.Each(ctx, o.session, unlisted, func(ctx context.Context, object *plan.Object) error {
			return object.Explain(o.readOne(ctx, object))
		})
	})
	return reading.Wait()
}

func (o *Objects) listMetadata(ctx context.Context, g *group) error {
	first := g.objects[0]
	var selector kube.Selector
	if len(g.objects) == 1 {
		selector.Fields = fields.OneTermEqualSelector("metadata.name", first.ID.Name).String()
	}
	all, err := kube.List[metav1.PartialObjectMetadata](ctx, first.Resource, first.ID.Namespace, selector)
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err) || errors.Is(err, kube.ErrInvalid) {
		g.listed = -1
		return nil
	}
	g.listed = len(all)
	byName := make(map[string]*plan.Live, len(all))
	for _, object := range all {
		byName[object.Name] = &plan.Live{ObjectMeta: object.ObjectMeta}
	}
	for _, object := range g.objects {
		o.set(object, byName[object.ID.Name])
	}
	return err
}

// listAutoscalers looks in the namespaces of the objects that can be scaled.
func (o *Objects) listAutoscalers(ctx context.Context) error {
	namespaces := map[string]bool{}
	for _, g := range o.groups {
		if first := g.objects[0]; first.IsScalable() {
			namespaces[first.ID.Namespace] = true
		}
	}
	return session.Each(ctx, o.session, slices.Sorted(maps.Keys(namespaces)), func(ctx context.Context, namespace string) error {
		autoscalers, err := kube.List[autoscalingv1.HorizontalPodAutoscaler](ctx, o.session.Cluster, namespace, kube.Selector{})
		if apierrors.IsForbidden(err) {
			return nil
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.state.Autoscalers[namespace] = autoscalers
		return err
	})
}

// ReadContent reads objects whole: by one list where that is cheaper, and otherwise one by one.
func (o *Objects) ReadContent(ctx context.Context, ids []manifest.ID) error {
	wanted := make(map[manifest.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	type request func(context.Context) error
	var requests []request
	for _, g := range o.groups {
		objects := filter.Keep(g.objects, func(object *plan.Object) bool { return wanted[object.ID] })
		if g.isWorthListing(len(objects)) {
			requests = append(requests, func(ctx context.Context) error { return o.readByList(ctx, objects) })
			continue
		}
		for _, object := range objects {
			requests = append(requests, func(ctx context.Context) error { return o.readOne(ctx, object) })
		}
	}
	return session.Each(ctx, o.session, requests, func(ctx context.Context, do request) error { return do(ctx) })
}

// isWorthListing is true if a fair share of the list is wanted, and a page of it is likely to fit in memory.
func (g *group) isWorthListing(wanted int) bool {
	const page = 500
	if wanted <= 8 || wanted*4 < g.listed || g.listed < 0 {
		return false
	}
	sizes := make([]int, len(g.objects))
	for i, object := range g.objects {
		sizes[i] = len(object.Manifest)
	}
	return session.FitAtOnce(sizes, page) == page
}

func (o *Objects) readByList(ctx context.Context, objects []*plan.Object) error {
	all, err := kube.List[plan.Live](ctx, objects[0].Resource, objects[0].ID.Namespace, kube.Selector{})
	if err != nil {
		return err
	}
	byName := make(map[string]*plan.Live, len(all))
	for _, live := range all {
		byName[live.Name] = live
	}
	for _, object := range objects {
		live := byName[object.ID.Name]
		if err := conceal(o.session, object.ID, live); err != nil {
			return err
		}
		o.set(object, live)
	}
	return nil
}

func (o *Objects) readOne(ctx context.Context, object *plan.Object) error {
	live, err := Get(ctx, o.session, object)
	if err == nil {
		o.set(object, live)
	}
	return err
}
