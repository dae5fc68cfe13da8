package rollout

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// checkedPod is a pod that a check asks. It is zero for a query.
type checkedPod struct {
	check.Endpoint
	// workload is the run's object that the pod belongs to, and otherwise the Service.
	workload manifest.ID
}

func (p checkedPod) uid() types.UID {
	if p.Pod == nil {
		return ""
	}
	return p.Pod.UID
}

// currentPods returns the workload of each pod of a current revision: for the workloads that the run changed, and for all.
func (t *tracker) currentPods() (ofChanged, ofAll map[types.NamespacedName]manifest.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ofChanged, ofAll = map[types.NamespacedName]manifest.ID{}, map[types.NamespacedName]manifest.ID{}
	for _, o := range t.objects {
		for _, container := range o.status.Containers {
			pod := types.NamespacedName{Namespace: t.namespaceOf(container, o.ID.Namespace), Name: container.Pod}
			ofAll[pod] = o.ID
			if t.everChanged[o.ID] {
				ofChanged[pod] = o.ID
			}
		}
	}
	return ofChanged, ofAll
}

// podsToCheck returns the new pods behind a check's Service. If none is new, it returns the run's pods behind it, and
// failing that all of them. The error says why there are none.
func (t *tracker) podsToCheck(ctx context.Context, c check.Check, canary *check.Canary) ([]checkedPod, error) {
	endpoints, err := t.endpoints(ctx, c, canary)
	if err != nil {
		return nil, err
	}
	if len(endpoints) == 0 {
		return nil, fmt.Errorf("no ready pod is behind %s", c.Service.Short())
	}
	ofChanged, ofAll := t.currentPods()
	var pods []checkedPod
	for _, endpoint := range endpoints {
		pods = append(pods, checkedPod{endpoint, c.Service})
	}
	for _, workloads := range []map[types.NamespacedName]manifest.ID{ofChanged, ofAll} {
		ours := filter.Keep(pods, func(pod checkedPod) bool { return workloads[nameOf(pod.Pod)] != manifest.ID{} })
		for i, pod := range ours {
			ours[i].workload = workloads[nameOf(pod.Pod)]
		}
		if len(ours) > 0 {
			return ours, nil
		}
	}
	return pods, nil
}

// isStartingPods reports whether a workload is short of ready pods, as after an eviction.
func (t *tracker) isStartingPods() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.objects, func(o *trackedObject) bool {
		return !o.concluded && o.canBeDependency && (o.status.State == health.Progressing || o.status.State == health.Failed)
	})
}

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

func (t *tracker) endpoints(ctx context.Context, c check.Check, canary *check.Canary) ([]check.Endpoint, error) {
	namespace := c.Service.Namespace
	err := t.mirror.Watch(ctx, mirror.Source{Kind: kinds.Service, Namespace: namespace}, mirror.Source{Kind: kinds.Pod, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	if err := t.mirror.Err(kinds.Pod, namespace); err != nil {
		return nil, err
	}
	if canary != nil && canary.Services[c.Service] != nil {
		service := canary.Services[c.Service]
		return c.Endpoints(service, t.mirror.Selection(namespace, routing.Selector(service)).Pods)
	}
	object, err := t.mirror.Get(c.Service)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, fmt.Errorf("%s does not exist in namespace %s", c.Service.Short(), namespace)
	}
	service := routing.SpecOf(object)
	return c.Endpoints(service, t.mirror.Selection(namespace, routing.Selector(service)).Pods)
}
