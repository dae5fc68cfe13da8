package rollout

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// baseline holds the Services of a namespace as they were before the run wrote to them or to a workload.
type baseline struct {
	services map[string]formerService
}

type formerService struct {
	object mirror.Object
	pods   []*corev1.Pod
}

// noteBaseline keeps what is there before these objects are written.
func (t *tracker) noteBaseline(ids []manifest.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		_, known := t.services.before[id]
		if kind := id.GroupKind(); !known && (kinds.RunsPods(kind) || mayMakePods(kind) || kind == kinds.Service) {
			t.services.before[id], _ = t.mirror.Get(id) // One that cannot be read counts as new, and so takes nothing away.
		}
	}
	for namespace, taken := range t.services.namespaces {
		if taken != nil || !t.seesServices(namespace) {
			continue
		}
		taken = &baseline{services: map[string]formerService{}}
		for _, service := range t.mirror.Unsorted(kinds.Service, namespace) {
			pods := t.mirror.Selection(namespace, routing.SelectorOf(service)).Pods
			taken.services[service.GetName()] = formerService{service, pods}
		}
		t.services.namespaces[namespace] = taken
	}
}
