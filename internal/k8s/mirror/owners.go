package mirror

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// discoveryLimit is how long the first list of an owner's kind is worth waiting for. It may be the kind of an operator
// that has nothing to do with us, and whose conversion webhook is down.
const discoveryLimit = 10 * time.Second

// ChildSources returns what must be watched to see the pods that operators make in a namespace.
//
// The API cannot be asked for an owner's children, so the search goes upwards: once these are started, the mirror
// itself watches the Jobs and the custom kinds that it finds above a pod or a workload.
func ChildSources(namespace string) []Source {
	sources := []Source{{Kind: kinds.Pod, Namespace: namespace, withOwners: true}}
	for _, kind := range []schema.GroupKind{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.ReplicaSet, kinds.Event} {
		sources = append(sources, Source{Kind: kind, Namespace: namespace})
	}
	return sources
}

// DiscoveringUntil returns a time to come while the kind of an owner has yet to list, so that a snapshot may lack children.
func (m *Mirror) DiscoveringUntil() time.Time {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var until time.Time
	for _, w := range m.watches {
		if limit := w.discovered.Add(discoveryLimit); errors.Is(w.err, ErrNotListed) && limit.After(until) {
			until = limit
		}
	}
	return until
}

// seekOwnersIn starts the search in a namespace. The caller holds the lock.
func (m *store) seekOwnersIn(namespace string) {
	if m.seeksOwners[namespace] {
		return
	}
	m.seeksOwners[namespace] = true
	for _, object := range m.byUID {
		m.seekOwners(object)
	}
}

// seekOwners watches the kinds above an object that is, or leads to, a pod. The caller holds the lock.
func (m *store) seekOwners(object Object) {
	if len(m.seeksOwners) == 0 || len(object.GetOwnerReferences()) == 0 {
		return
	}
	namespace := object.GetNamespace()
	if (namespace == "" || m.seeksOwners[namespace]) && m.leadsToPods(object, operand.Deepest) {
		m.watchOwners(object, operand.Deepest)
	}
}

func (m *store) leadsToPods(object Object, depth int) bool {
	kind := manifest.IDOf(object).GroupKind()
	if depth == 0 || !health.IsCustom(kind) {
		return kinds.RunsPods(kind)
	}
	for _, child := range m.children[object.GetUID()] {
		if m.leadsToPods(child, depth-1) {
			return true
		}
	}
	return false
}

func (m *store) watchOwners(object Object, depth int) {
	for _, reference := range operand.Owners(object) {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
		switch owner := m.byUID[reference.UID]; {
		case depth == 0, kind != kinds.Job && !health.IsCustom(kind):
		case owner != nil:
			m.watchOwners(owner, depth-1)
		case m.covering(kind, object.GetNamespace()) == nil && m.covering(kind, "") == nil && m.ctx.Err() == nil:
			source := Source{Kind: kind, Namespace: object.GetNamespace()}
			isClusterScoped := func(r *kube.Resource) bool { return r.GroupKind() == kind && !r.Namespaced }
			if slices.ContainsFunc(m.cluster.Resources(), isClusterScoped) {
				source.Namespace = ""
			}
			m.startWatch(source).discovered = time.Now()
		}
	}
}

// childrenOf returns the snapshots of the workloads and pods that were made for a custom resource, and of the custom
// resources that lead to such. above holds the owners so far, since owner references can form a cycle.
func (m *Mirror) childrenOf(owner Object, above []Object) []health.Snapshot {
	if len(above) > operand.Deepest || slices.ContainsFunc(above, func(o Object) bool { return o.GetUID() == owner.GetUID() }) {
		return nil
	}
	var children []health.Snapshot
	for _, child := range m.Children(owner.GetUID()) {
		switch kind := manifest.IDOf(child).GroupKind(); {
		case !operand.IsMadeFor(child, owner):
		case kinds.RunsPods(kind):
			children = append(children, m.Snapshot(child))
		case health.IsCustom(kind):
			if below := m.childrenOf(child, append(above, owner)); len(below) > 0 {
				children = append(children, health.Snapshot{Object: child, Children: below, Now: m.cluster.Now()})
			}
		}
	}
	return children
}
