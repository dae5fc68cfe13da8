package release

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// group is the items of one kind in one namespace, which one list can cover.
type group struct {
	items []*item
	// listed is how many objects the namespace holds of the kind, or -1 if it may not be listed.
	listed int
}

func groupsOf(items []*item) []*group {
	type key struct {
		kind      schema.GroupVersionKind
		namespace string
	}
	var groups []*group
	byKey := map[key]*group{}
	for _, it := range items {
		k := key{it.gvk, it.id.Namespace}
		if byKey[k] == nil {
			byKey[k] = &group{}
			groups = append(groups, byKey[k])
		}
		byKey[k].items = append(byKey[k].items, it)
	}
	return groups
}

// observe finds the items' live metadata, with one list for each group.
func (r *run) observe(ctx context.Context, groups []*group) error {
	var unlisted []*item
	err := each(ctx, r, groups, func(ctx context.Context, g *group) error {
		first, selector := g.items[0], kube.Selector{}
		if len(g.items) == 1 {
			selector.Fields = fields.OneTermEqualSelector("metadata.name", first.id.Name).String()
		}
		all, err := kube.List[metav1.PartialObjectMetadata](ctx, first.resource, first.id.Namespace, selector)
		if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsNotFound(err) || errors.Is(err, kube.ErrInvalid) {
			g.listed = -1
			return nil
		}
		g.listed = len(all)
		byName := make(map[string]*snapshot, len(all))
		for _, object := range all {
			byName[object.Name] = &snapshot{ObjectMeta: object.ObjectMeta}
		}
		for _, it := range g.items {
			it.live = byName[it.id.Name]
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, g := range groups {
		if g.listed < 0 {
			unlisted = append(unlisted, g.items...)
		}
	}
	return each(ctx, r, unlisted, func(ctx context.Context, it *item) error { return r.explain(it, r.refresh(ctx, it)) })
}

// fetchDoubtful gets the whole of each live object that may need writing: by a list where that is the cheaper way.
func (r *run) fetchDoubtful(ctx context.Context, groups []*group) error {
	var requests []func(context.Context) error
	for _, g := range groups {
		doubtful := map[string]*item{}
		for _, it := range g.items {
			if it.pending() && it.live != nil && it.live.raw == nil {
				doubtful[it.id.Name] = it
			}
		}
		if len(doubtful) > 8 && len(doubtful)*4 >= g.listed && g.fitsInOneList() {
			requests = append(requests, func(ctx context.Context) error { return r.refreshAll(ctx, g.items[0], doubtful) })
			continue
		}
		for _, it := range doubtful {
			requests = append(requests, func(ctx context.Context) error { return r.refresh(ctx, it) })
		}
	}
	return each(ctx, r, requests, func(ctx context.Context, request func(context.Context) error) error { return request(ctx) })
}

func (r *run) refreshAll(ctx context.Context, like *item, byName map[string]*item) error {
	all, err := kube.List[snapshot](ctx, like.resource, like.id.Namespace, kube.Selector{})
	if err != nil {
		return err
	}
	for _, it := range byName {
		it.live = nil
	}
	for _, live := range all {
		if it := byName[live.Name]; it != nil {
			if err := r.see(it, live); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) refresh(ctx context.Context, it *item) error {
	live, err := kube.Get[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name)
	if apierrors.IsNotFound(err) {
		it.live = nil
		return nil
	}
	if err != nil {
		return err
	}
	return r.see(it, live)
}

// see notes a whole live object. The values that a Secret has now are as secret as those it is to get.
func (r *run) see(it *item, live *snapshot) error {
	it.live = live
	return r.concealLive(it.id, live)
}

// concealLive hides the values of a whole live object, if it is a Secret.
func (r *run) concealLive(id manifest.ID, live *snapshot) error {
	if id.GroupKind() != secretKind {
		return nil
	}
	content, err := live.content(secretKind.WithVersion("v1"))
	if err != nil {
		return fmt.Errorf("%s: %w", id.Short(), err)
	}
	r.follower.Conceal(content)
	return nil
}
