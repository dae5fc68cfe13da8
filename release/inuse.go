package release

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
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

// findInUse says which of the leftovers must stay because pods use them.
func (r *run) findInUse(ctx context.Context, leftovers []*leftover) (map[*leftover]loss, error) {
	ids := make([]manifest.ID, len(leftovers))
	for i, left := range leftovers {
		ids[i] = left.entry.ID
	}
	users, err := r.findUsers(ctx, ids)
	losses := map[*leftover]loss{}
	for _, left := range leftovers {
		if reason := users[left.entry.ID]; reason != "" {
			losses[left] = loss{reason: reason, inUse: true}
		}
	}
	return losses, err
}

// findUsers says, of each of the objects that a live pod of the release refers to, which pod that is. Such pods outlive
// a healthy rollout below a StatefulSet's partition, under the OnDelete strategy, or in a workload that is kept.
func (r *run) findUsers(ctx context.Context, ids []manifest.ID) (map[manifest.ID]string, error) {
	candidates := map[manifest.ID]bool{}
	for _, id := range ids {
		if slices.Contains(kindsThatPodsUse, id.GroupKind()) {
			candidates[id] = true
		}
	}
	// A custom resource may or may not run pods, so the value is whether the namespace surely has a workload.
	namespaces, staying := map[string]bool{}, r.staying()
	for _, id := range staying {
		if id.Namespace != "" && stageOf(id.GroupKind()) == stageWorkloads {
			namespaces[id.Namespace] = namespaces[id.Namespace] || !health.IsCustom(id.GroupKind())
		}
	}
	users := map[manifest.ID]string{}
	for namespace, hasWorkload := range namespaces {
		var inReach []manifest.ID
		for id := range candidates {
			if id.Namespace == namespace || id.Namespace == "" {
				inReach = append(inReach, id)
			}
		}
		if len(inReach) == 0 {
			continue
		}
		pods, err := r.livePods(ctx, namespace, func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(objectsUsedBy(pod), func(id manifest.ID) bool { return candidates[id] })
		})
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		if err != nil && hasWorkload {
			for _, id := range inReach {
				users[id] = fmt.Sprintf("the pods in %s, which cannot be listed, may use it", namespace)
			}
		}
		for _, pod := range slices.Backward(pods) {
			ours := pod.partial || slices.ContainsFunc(pod.lineage, func(id manifest.ID) bool { return slices.Contains(staying, id) })
			if !ours || !r.outlastsRollout(pod) {
				continue
			}
			for _, id := range objectsUsedBy(pod.Pod) {
				if candidates[id] {
					users[id] = "pod/" + pod.Name + " still uses it"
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
