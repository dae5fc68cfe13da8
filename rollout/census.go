package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// census is the workloads and pods around a custom resource as they were before it was written. A Deployment says which
// pods are of its new revision. An operator does not, and timestamps are too coarse to tell.
type census struct {
	generations map[types.UID]int64
	// troubled holds the pods that were not ready, or had restarted.
	troubled map[types.UID]bool
}

var censusKinds = []schema.GroupKind{kinds.Pod, kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.ReplicaSet}

func newCensus() *census {
	return &census{generations: map[types.UID]int64{}, troubled: map[types.UID]bool{}}
}

// takeCensus notes what the custom resources among ids may own, before any of them is written.
func (t *tracker) takeCensus(ids []manifest.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := newCensus()
	counted := map[string]bool{}
	for _, id := range ids {
		if !health.IsCustom(id.GroupKind()) {
			continue
		}
		t.censuses[id] = c
		if object, _ := t.mirror.Get(id); object != nil { // An object that cannot be read is reported when it is judged.
			c.add(object)
		}
		if counted[id.Namespace] {
			continue
		}
		counted[id.Namespace] = true
		for _, namespace := range t.namespacesBelow(id) {
			for _, kind := range censusKinds {
				for _, object := range t.mirror.List(kind, namespace) {
					c.add(object)
				}
			}
		}
	}
}

// censusOf counts only what is below one resource.
func censusOf(resource mirror.Object, children []health.Snapshot) *census {
	c := newCensus()
	c.add(resource)
	for _, child := range children {
		c.add(child.Object)
		for _, pod := range child.Pods {
			c.add(pod)
		}
	}
	return c
}

func (c *census) add(object mirror.Object) {
	c.generations[object.GetUID()] = object.GetGeneration()
	if pod, ok := object.(*corev1.Pod); ok && (!podspec.IsReady(pod) || hasRestarted(pod)) {
		c.troubled[pod.UID] = true
	}
}

func (c *census) has(uid types.UID) bool {
	_, has := c.generations[uid]
	return has
}

// namespacesBelow returns where the children of a custom resource are sought. Those of a cluster-scoped one can be
// anywhere, but watching all pods of a cluster is too costly. So it is the default namespace, and those of the run's workloads.
func (t *tracker) namespacesBelow(id manifest.ID) []string {
	if id.Namespace != "" {
		return []string{id.Namespace}
	}
	namespaces := []string{t.cluster.Namespace()}
	for other := range t.tombstones {
		if kinds.RunsPods(other.GroupKind()) && !slices.Contains(namespaces, other.Namespace) {
			namespaces = append(namespaces, other.Namespace)
		}
	}
	return namespaces
}

func hasRestarted(pod *corev1.Pod) bool {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool { return status.RestartCount > 0 })
}
