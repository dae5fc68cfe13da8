package release

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

var (
	priorityClassKind = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClassKind  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}

	kindsThatPodsUse = []schema.GroupKind{configMapKind, secretKind, claimKind, {Kind: "ServiceAccount"}, priorityClassKind, runtimeClassKind}
)

// objectsUsedBy lists what a pod needs in order to restart, or to be created again as it is.
func objectsUsedBy(pod *corev1.Pod) []manifest.ID {
	ids := []manifest.ID{{Group: priorityClassKind.Group, Kind: priorityClassKind.Kind, Name: pod.Spec.PriorityClassName}}
	if name := pod.Spec.RuntimeClassName; name != nil {
		ids = append(ids, manifest.ID{Group: runtimeClassKind.Group, Kind: runtimeClassKind.Kind, Name: *name})
	}
	for _, reference := range podspec.References(&pod.Spec) {
		ids = append(ids, manifest.ID{Kind: reference.Kind, Namespace: pod.Namespace, Name: reference.Name})
	}
	return ids
}

// findUsers says, of each leftover that a live pod of the release refers to, which pod that is. Such pods outlive
// a healthy rollout below a StatefulSet's partition, under the OnDelete strategy, or in a workload that is kept.
func (r *run) findUsers(ctx context.Context, leftovers []*leftover) (map[*leftover]string, error) {
	candidates := map[manifest.ID]*leftover{}
	for _, left := range leftovers {
		if left.undecided() && slices.Contains(kindsThatPodsUse, left.entry.ID.GroupKind()) {
			candidates[left.entry.ID] = left
		}
	}
	// A custom resource may or may not run pods, so the value is whether the namespace surely has a workload.
	namespaces, staying := map[string]bool{}, r.staying()
	for _, id := range staying {
		if id.Namespace != "" && stageOf(id.GroupKind()) == stageWorkloads {
			namespaces[id.Namespace] = namespaces[id.Namespace] || !health.IsCustom(id.GroupKind())
		}
	}
	users := map[*leftover]string{}
	for namespace, hasWorkload := range namespaces {
		var inReach []*leftover
		for id, left := range candidates {
			if id.Namespace == namespace || id.Namespace == "" {
				inReach = append(inReach, left)
			}
		}
		if len(inReach) == 0 {
			continue
		}
		pods, err := r.livePods(ctx, namespace, func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(objectsUsedBy(pod), func(id manifest.ID) bool { return candidates[id] != nil })
		})
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		if err != nil && hasWorkload {
			for _, left := range inReach {
				users[left] = fmt.Sprintf("the pods in %s cannot be listed, to see whether one uses it", namespace)
			}
		}
		for _, pod := range slices.Backward(pods) {
			ours := pod.partial || slices.ContainsFunc(pod.lineage, func(id manifest.ID) bool { return slices.Contains(staying, id) })
			if !ours || !r.outlastsRollout(pod) {
				continue
			}
			for _, id := range objectsUsedBy(pod.Pod) {
				if left := candidates[id]; left != nil {
					users[left] = fmt.Sprintf("pod/%s still uses it; a later run will prune it", pod.Name)
				}
			}
		}
	}
	return users, nil
}

// outlastsRollout reports whether a pod, or a copy of it, is there once the rollout has ended.
func (r *run) outlastsRollout(pod livePod) bool {
	workload := r.workloadOf(pod)
	if pod.DeletionTimestamp != nil {
		// Below its partition, a StatefulSet makes a deleted pod again from the old template.
		return workload != nil && workload.is(statefulSetKind) && !workload.rollsOver(pod.Pod) && workload.get("spec.updateStrategy.rollingUpdate").Exists()
	}
	// A dry run sees the pods from before the rollout, and has to predict which of them go.
	return !r.options.DryRun || !workload.replaces(pod.Pod)
}
