package release

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// livePod is a pod that has not ended.
type livePod struct {
	*corev1.Pod
	// lineage is the pod and its controllers, nearest first, as in pod, ReplicaSet, Deployment.
	lineage []manifest.ID
	// partial is set if the last of those cannot be read, so that it may have a controller too.
	partial bool
}

// livePods returns the pods of a namespace that matches accepts.
func (r *run) livePods(ctx context.Context, namespace string, matches func(*corev1.Pod) bool) ([]livePod, error) {
	all, err := kube.List[corev1.Pod](ctx, r.cluster, namespace, kube.Selector{Fields: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, err
	}
	var (
		pods    []livePod
		objects []metav1.Object
	)
	for _, pod := range all {
		if matches(pod) {
			pods, objects = append(pods, livePod{Pod: pod}), append(objects, pod)
		}
	}
	graph, err := r.traceOwners(ctx, objects, func(ref metav1.OwnerReference) bool { return !isController(ref) })
	if err != nil {
		return nil, err
	}
	for i := range pods {
		pods[i].trace(graph)
	}
	return pods, nil
}

func isController(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller }

func (p *livePod) trace(graph ownerGraph) {
	p.lineage = []manifest.ID{{Kind: podKind.Kind, Namespace: p.Namespace, Name: p.Name}}
	for owners := p.OwnerReferences; slices.ContainsFunc(owners, isController); {
		node := graph[owners[slices.IndexFunc(owners, isController)].UID]
		if node.gone || slices.Contains(p.lineage, node.id) {
			return
		}
		p.lineage, p.partial, owners = append(p.lineage, node.id), node.unreadable != "", node.owners
	}
}

// workloadOf returns the item that a pod belongs to, or nil.
func (r *run) workloadOf(pod livePod) *item {
	for _, id := range slices.Backward(pod.lineage) {
		if it := r.byID[id]; it != nil {
			return it
		}
	}
	return nil
}

// rollsOver reports whether a workload's controller replaces this pod when the template changes.
func (it *item) rollsOver(pod *corev1.Pod) bool {
	if !it.rolls() || it.get("spec.paused").Bool() || it.get("spec.updateStrategy.type").Str == string(appsv1.OnDeleteStatefulSetStrategyType) {
		return false
	}
	if !it.is(statefulSetKind) {
		return true
	}
	return int64(podspec.Ordinal(pod))-it.get("spec.ordinals.start").Int() >= it.get("spec.updateStrategy.rollingUpdate.partition").Int()
}

// replaces reports whether this run's change to a workload gives a pod a successor.
func (it *item) replaces(pod *corev1.Pod) bool {
	return it != nil && (it.action == rollout.Recreated || it.changesTemplate && it.rollsOver(pod))
}
