package mirror

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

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
	return m.selection(namespace, selector)
}

func (m *store) selection(namespace string, selector map[string]string) Selection {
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

// selector is a Service's, read once. Every run in a namespace looks at all its Services, and there may be a thousand of each.
type selector struct {
	service Object
	name    string
	labels  map[string]string
}

func (m *store) indexSelector(object Object) {
	if object.GetObjectKind().GroupVersionKind().GroupKind() != kinds.Service {
		return
	}
	namespace := object.GetNamespace()
	if m.selectors[namespace] == nil {
		m.selectors[namespace] = map[types.UID]selector{}
	}
	m.selectors[namespace][object.GetUID()] = selector{object, object.GetName(), routing.Selector(routing.SpecOf(object))}
}

// HasServices reports whether a Service of the namespace is in view.
func (m *Mirror) HasServices(namespace string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.selectors[namespace]) > 0
}

// ServicePods is a Service with the pods that it selects, by name.
type ServicePods struct {
	Service Object
	Pods    []*corev1.Pod
}

// ServicePods returns the Services of a namespace by their names, all as of one moment.
func (m *Mirror) ServicePods(namespace string) map[string]ServicePods {
	m.mu.RLock()
	defer m.mu.RUnlock()
	all := make(map[string]ServicePods, len(m.selectors[namespace]))
	for _, s := range m.selectors[namespace] {
		all[s.name] = ServicePods{s.service, m.selection(namespace, s.labels).Pods}
	}
	return all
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
