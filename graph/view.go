package graph

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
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

// mirrorName names one of a view's mirrors. The live objects of a drift check are in a mirror named for their API version.
type mirrorName string

const (
	// judged holds what health and edges are read from.
	judged mirrorName = "judged"
	// surveyed holds bare metadata, in which to find what operators made.
	surveyed mirrorName = "surveyed"
)

// want is one list or watch that a drawing needs, and the mirror that is to hold it.
type want struct {
	mirrorName mirrorName
	mirror.Source
}

// view is the part of a cluster that graphs are drawn from. Drawing notes what it lacks, and fill fetches that.
type view struct {
	cluster *kube.Cluster
	open    func() *mirror.Mirror
	// acrossNamespaces allows lists of all namespaces.
	acrossNamespaces bool

	mirrors map[mirrorName]*mirror.Mirror
	asked   map[want]bool
	lacking []want
	// lists caches sorted lists for one drawing, so that the same pods are not sorted again for each Service.
	lists map[want][]mirror.Object
}

func newView(cluster *kube.Cluster, open func() *mirror.Mirror) *view {
	return &view{
		cluster: cluster, open: open,
		mirrors: map[mirrorName]*mirror.Mirror{}, asked: map[want]bool{}, lists: map[want][]mirror.Object{},
	}
}

// unwatchedView lists each kind once, and does not watch it.
func unwatchedView(ctx context.Context, cluster *kube.Cluster) *view {
	return newView(cluster, func() *mirror.Mirror { return mirror.NewStill(ctx, cluster) })
}

func (v *view) close() {
	for _, m := range v.mirrors {
		m.Close()
	}
}

func (v *view) on(name mirrorName) *mirror.Mirror {
	if v.mirrors[name] == nil {
		v.mirrors[name] = v.open()
	}
	return v.mirrors[name]
}

// need notes that a source must be fetched, unless it has been asked for before, and returns the mirror that holds it.
func (v *view) need(name mirrorName, source mirror.Source) *mirror.Mirror {
	if w := (want{name, source}); !v.asked[w] {
		v.asked[w] = true
		v.lacking = append(v.lacking, w)
	}
	return v.on(name)
}

func (v *view) get(id manifest.ID) (mirror.Object, error) {
	return v.need(judged, sourceOf(id.GroupKind(), id.Namespace)).Get(id)
}

func (v *view) list(kind schema.GroupKind, namespace string) ([]mirror.Object, error) {
	w := want{judged, sourceOf(kind, namespace)}
	m := v.need(w.mirrorName, w.Source)
	if _, known := v.lists[w]; !known {
		v.lists[w] = m.List(kind, namespace)
	}
	return v.lists[w], m.Err(kind, namespace)
}

// settle draws until a drawing lacks nothing. Each round follows references and descendants one kind further.
func (v *view) settle(ctx context.Context, draw func()) error {
	for {
		clear(v.lists)
		draw()
		if len(v.lacking) == 0 {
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

// widespread returns one cluster-wide list for each kind that is wanted in more than mostNamespaces namespaces.
func widespread(wants []want) []want {
	var wide []want
	counts := map[want]int{}
	for _, w := range wants {
		w.Namespace = ""
		counts[w]++
		if counts[w] == mostNamespaces+1 {
			wide = append(wide, w)
		}
	}
	return wide
}

func (v *view) fill(ctx context.Context, wants []want) error {
	sources := map[mirrorName][]mirror.Source{}
	for _, w := range wants {
		sources[w.mirrorName] = append(sources[w.mirrorName], w.Source)
	}
	for name := range sources {
		v.on(name).Start(sources[name]...)
	}
	survey, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	for _, w := range wants {
		if w.mirrorName == surveyed {
			_ = v.on(w.mirrorName).Await(survey, w.Source) // the drawing reports what could not be surveyed
		} else if err := v.on(w.mirrorName).Await(ctx, w.Source); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// askAgain has the next drawing retry what was refused: a kind can be installed, and a right granted.
func (v *view) askAgain() {
	for w := range v.asked {
		if err := v.on(w.mirrorName).Err(w.Kind, w.Namespace); err != nil && !errors.Is(err, mirror.ErrNotListed) {
			delete(v.asked, w)
		}
	}
}

// children returns what an object owns, of the kinds that are listed so far.
func (v *view) children(owner mirror.Object) []mirror.Object {
	children := v.on(judged).Children(owner.GetUID())
	for _, metadata := range v.on(surveyed).Children(owner.GetUID()) {
		id := manifest.IDOf(metadata)
		switch source := sourceOf(id.GroupKind(), id.Namespace); {
		case v.on(judged).ByUID(metadata.GetUID()) != nil:
		case source.MetadataOnly:
			children = append(children, metadata)
		default:
			v.needAll(id)
		}
	}
	return slices.DeleteFunc(children, func(child mirror.Object) bool {
		// Kubernetes ignores an owner in another namespace.
		elsewhere := owner.GetNamespace() != "" && child.GetNamespace() != owner.GetNamespace()
		return elsewhere || manifest.IDOf(child).GroupKind() == kinds.ControllerRevision
	})
}

func (v *view) needAll(id manifest.ID) {
	for _, kind := range kindsFor(id) {
		v.need(judged, sourceOf(kind, id.Namespace))
	}
}
