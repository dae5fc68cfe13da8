package graph

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// A kind that is wanted in more namespaces than this is listed once for all of them, where that is allowed.
	mostNamespaces = 4
	// A survey asks about kinds that the release does not use, and one of them that hangs must not hold it up.
	surveyLimit = 10 * time.Second
)

// shelf names one of a view's mirrors. The live objects of a drift check are on a shelf named for their API version.
type shelf string

const (
	// judged holds what health and edges are read from.
	judged shelf = "judged"
	// surveyed holds bare metadata, in which to find what operators made.
	surveyed shelf = "surveyed"
)

type want struct {
	shelf shelf
	mirror.Source
}

// view is the part of a cluster that graphs are drawn from. Drawing notes what it lacks, and fill fetches that.
type view struct {
	cluster *kube.Cluster
	open    func() *mirror.Mirror
	// acrossNamespaces allows lists of all namespaces.
	acrossNamespaces bool

	mirrors map[shelf]*mirror.Mirror
	asked   map[want]bool
	lacking []want
	// lists spare sorting the same objects for each Service. They last for one drawing.
	lists map[want][]mirror.Object
}

func newView(cluster *kube.Cluster, open func() *mirror.Mirror) *view {
	return &view{cluster: cluster, open: open, mirrors: map[shelf]*mirror.Mirror{}, asked: map[want]bool{}, lists: map[want][]mirror.Object{}}
}

func stillView(ctx context.Context, cluster *kube.Cluster) *view {
	return newView(cluster, func() *mirror.Mirror { return mirror.NewStill(ctx, cluster) })
}

func (v *view) close() {
	for _, m := range v.mirrors {
		m.Close()
	}
}

func (v *view) on(name shelf) *mirror.Mirror {
	if v.mirrors[name] == nil {
		v.mirrors[name] = v.open()
	}
	return v.mirrors[name]
}

func (v *view) need(name shelf, source mirror.Source) *mirror.Mirror {
	if w := (want{name, source}); !v.asked[w] {
		v.asked[w], v.lacking = true, append(v.lacking, w)
	}
	return v.on(name)
}

func (v *view) get(id manifest.ID) (mirror.Object, error) {
	return v.need(judged, sourceOf(id.GroupKind(), id.Namespace)).Get(id)
}

func (v *view) list(kind schema.GroupKind, namespace string) ([]mirror.Object, error) {
	w := want{judged, sourceOf(kind, namespace)}
	m := v.need(w.shelf, w.Source)
	if _, known := v.lists[w]; !known {
		v.lists[w] = m.List(kind, namespace)
	}
	return v.lists[w], m.Err(kind, namespace)
}

// settle draws until a drawing lacks nothing. Each round follows references and descendants one kind further.
func (v *view) settle(ctx context.Context, draw func()) error {
	for {
		clear(v.lists)
		if draw(); len(v.lacking) == 0 {
			return nil
		}
		if v.acrossNamespaces {
			if err := v.fill(ctx, widespread(v.lacking)); err != nil {
				return err
			}
		}
		if err := v.fill(ctx, v.lacking); err != nil {
			return err
		}
		v.lacking = nil
	}
}

func widespread(wants []want) []want {
	var wide []want
	counts := map[want]int{}
	for _, w := range wants {
		w.Namespace = ""
		if counts[w]++; counts[w] == mostNamespaces+1 {
			wide = append(wide, w)
		}
	}
	return wide
}

func (v *view) fill(ctx context.Context, wants []want) error {
	sources := map[shelf][]mirror.Source{}
	for _, w := range wants {
		sources[w.shelf] = append(sources[w.shelf], w.Source)
	}
	for name := range sources {
		v.on(name).Start(sources[name]...)
	}
	survey, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	for _, w := range wants {
		if w.shelf == surveyed {
			_ = v.on(w.shelf).Await(survey, w.Source) // the drawing reports what could not be surveyed
		} else if err := v.on(w.shelf).Await(ctx, w.Source); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// askAgain has the next drawing retry what was refused: a kind can be installed, and a right granted.
func (v *view) askAgain() {
	for w := range v.asked {
		if err := v.on(w.shelf).Err(w.Kind, w.Namespace); err != nil && !errors.Is(err, mirror.ErrNotListed) {
			delete(v.asked, w)
		}
	}
}

// children returns what an object owns, of the kinds that are listed so far.
func (v *view) children(owner mirror.Object) []mirror.Object {
	children := v.on(judged).Children(owner.GetUID())
	for _, glimpsed := range v.on(surveyed).Children(owner.GetUID()) {
		id := manifest.IDOf(glimpsed)
		switch source := sourceOf(id.GroupKind(), id.Namespace); {
		case v.on(judged).ByUID(glimpsed.GetUID()) != nil:
		case source.MetadataOnly:
			children = append(children, glimpsed)
		default:
			v.needAll(id)
		}
	}
	return slices.DeleteFunc(children, func(child mirror.Object) bool {
		// Kubernetes ignores an owner in another namespace.
		return manifest.IDOf(child).GroupKind() == mirror.Revisions || owner.GetNamespace() != "" && child.GetNamespace() != owner.GetNamespace()
	})
}

func (v *view) needAll(id manifest.ID) {
	for _, kind := range kindsFor(id) {
		v.need(judged, sourceOf(kind, id.Namespace))
	}
}
