package mirror

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// SourcesFor returns what must be watched to judge an object, its own kind first.
func SourcesFor(id manifest.ID) []Source {
	kind := id.GroupKind()
	sources := []Source{{Kind: kind, Namespace: id.Namespace, MetadataOnly: !health.HasStatus(kind)}}
	for _, descendant := range kinds.Descendants(kind) {
		sources = append(sources, Source{Kind: descendant, Namespace: id.Namespace})
	}
	if health.HasStatus(kind) && id.Namespace != "" {
		sources = append(sources, Source{Kind: kinds.Event, Namespace: id.Namespace})
	}
	return sources
}

// EventsOf returns the events that concern an object.
func (m *Mirror) EventsOf(uid types.UID) []*corev1.Event {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.eventsOf(uid)
}

func (m *Mirror) eventsOf(uid types.UID) []*corev1.Event {
	var events []*corev1.Event
	for _, object := range sorted(m.events[uid], nil) {
		if event, ok := object.(*corev1.Event); ok {
			events = append(events, event)
		}
	}
	return events
}

// Snapshot gathers what [health.Judge] needs for an object, which may be one that is gone.
func (m *Mirror) Snapshot(object Object) health.Snapshot {
	id := manifest.IDOf(object)
	s := health.Snapshot{Object: object, Events: map[types.UID][]*corev1.Event{}, Now: m.cluster.Now()}
	m.addRouting(&s)
	if health.IsCustom(id.GroupKind()) {
		s.Children = m.childrenOf(object, nil)
	}
	s.EventsUnknown = m.Err(kinds.Event, id.Namespace) != nil
	descendants := kinds.Descendants(id.GroupKind())
	s.PodsUnknown = slices.ContainsFunc(descendants, func(kind schema.GroupKind) bool {
		// A DaemonSet can be judged without its ControllerRevisions.
		return kind != kinds.ControllerRevision && m.Err(kind, id.Namespace) != nil
	})

	m.mu.RLock()
	defer m.mu.RUnlock()
	var visit func(parent Object, depth int)
	visit = func(parent Object, depth int) {
		if !s.EventsUnknown {
			s.Events[parent.GetUID()] = m.eventsOf(parent.GetUID())
		}
		if s.PodsUnknown || depth == len(descendants) {
			return
		}
		for _, child := range sorted(m.children[parent.GetUID()], nil) {
			switch child := child.(type) {
			case *appsv1.ReplicaSet:
				s.ReplicaSets = append(s.ReplicaSets, child)
				visit(child, depth+1)
			case *appsv1.ControllerRevision:
				s.Revisions = append(s.Revisions, child)
			case *corev1.Pod:
				s.Pods = append(s.Pods, child)
				visit(child, len(descendants))
			}
		}
	}
	visit(object, 0)
	return s
}
