package rollout

import (
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

// baseline holds the Services of a namespace as they were before the run wrote to them or to a workload.
type baseline struct {
	services map[string]mirror.ServicePods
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
		t.services.namespaces[namespace] = &baseline{services: t.mirror.ServicePods(namespace)}
	}
}
