package mirror

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// Selection is what a Service's selector matches among the objects that are watched, by name.
type Selection struct {
	Pods []*corev1.Pod
	// Workloads are those whose pod template it matches.
	Workloads []Object
}

// Selection returns nothing for an empty selector.
func (m *Mirror) Selection(namespace string, selector map[string]string) Selection {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var selection Selection
	for _, object := range m.labeled.matching(namespace, selector) {
		if pod, ok := object.(*corev1.Pod); ok {
			selection.Pods = append(selection.Pods, pod)
		} else {
			selection.Workloads = append(selection.Workloads, object)
		}
	}
	return selection
}

// IdleTemplates returns the pod templates of the workloads that have none of the selected pods.
func (s Selection) IdleTemplates() []*corev1.PodTemplateSpec {
	running := map[manifest.ID]bool{}
	for _, pod := range s.Pods {
		if podspec.IsActive(pod) {
			running[routing.WorkloadOf(pod)] = true
		}
	}
	var templates []*corev1.PodTemplateSpec
	for _, workload := range s.Workloads {
		if !running[manifest.IDOf(workload)] {
			templates = append(templates, routing.TemplateOf(workload))
		}
	}
	return templates
}

// addRouting adds to the snapshot of a Service, an Ingress or a route what it leads to, as far as that is watched.
func (m *Mirror) addRouting(s *health.Snapshot) {
	id := manifest.IDOf(s.Object)
	switch kind := id.GroupKind(); {
	case kind == kinds.Service && m.Err(kinds.Pod, id.Namespace) == nil:
		selection := m.Selection(id.Namespace, routing.Selector(routing.SpecOf(s.Object)))
		s.Routing = &health.Routing{Pods: selection.Pods, Templates: selection.IdleTemplates()}
	case routing.HasBackends(kind):
		s.Routing = &health.Routing{Backends: map[manifest.ID]*corev1.ServiceSpec{}}
		for _, backend := range routing.Backends(kind, objectfields.Of(s.Object), id.Namespace) {
			switch service, err := m.Get(backend.ID); {
			case err != nil || backend.ID.GroupKind() != kinds.Service:
			case service == nil:
				s.Routing.Backends[backend.ID] = nil
			default:
				s.Routing.Backends[backend.ID] = routing.SpecOf(service)
			}
		}
	}
}
