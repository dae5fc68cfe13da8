package prune

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// findInUse says which of the leftovers must stay because pods use them.
func (p *pass) findInUse(ctx context.Context, leftovers []*Leftover) (map[*Leftover]loss, error) {
	ids := make([]manifest.ID, len(leftovers))
	for i, left := range leftovers {
		ids[i] = left.ID
	}
	users, err := p.findUsers(ctx, ids)
	losses := map[*Leftover]loss{}
	for _, left := range leftovers {
		if reason := users[left.ID]; reason != "" {
			losses[left] = loss{reason: reason, inUse: true}
		}
	}
	return losses, err
}

// findUsers names, for each of the objects that a live pod of the release refers to, that pod. Such pods outlive a
// healthy rollout below a StatefulSet's partition, under the OnDelete strategy, or in a workload that is kept.
func (p *pass) findUsers(ctx context.Context, ids []manifest.ID) (map[manifest.ID]string, error) {
	ids = filter.Keep(ids, func(id manifest.ID) bool { return kinds.UsedByPods(id.GroupKind()) })
	if len(ids) == 0 {
		return nil, nil
	}
	staying := p.staying()
	users := map[manifest.ID]string{}
	for namespace, surelyHasPods := range workloadNamespaces(staying) {
		candidates := map[manifest.ID]bool{}
		for _, id := range ids {
			if id.Namespace == namespace || id.Namespace == "" {
				candidates[id] = true
			}
		}
		if len(candidates) == 0 {
			continue
		}
		isCandidate := func(id manifest.ID) bool { return candidates[id] }
		pods, err := observe.Pods(ctx, p.Session, namespace, func(pod *corev1.Pod) bool {
			return slices.ContainsFunc(objectsUsedBy(pod), isCandidate)
		})
		if err != nil && !apierror.IsRefusal(err) {
			return nil, err
		}
		if err != nil && surelyHasPods {
			for id := range candidates {
				users[id] = fmt.Sprintf("the pods in %s, which cannot be listed, may use it", namespace)
			}
		}
		for _, pod := range slices.Backward(pods) {
			ours := pod.Partial || slices.ContainsFunc(pod.Lineage, func(id manifest.ID) bool { return slices.Contains(staying, id) })
			if ours && p.podStays(pod) {
				for _, id := range filter.Keep(objectsUsedBy(pod.Pod), isCandidate) {
					users[id] = "pod/" + pod.Name + " still uses it"
				}
			}
		}
	}
	return users, nil
}

// workloadNamespaces returns the namespaces in which the objects may run pods. The value is false if a namespace
// has only custom resources, which may or may not run any.
func workloadNamespaces(ids []manifest.ID) map[string]bool {
	namespaces := map[string]bool{}
	for _, id := range ids {
		if id.Namespace != "" && plan.StageOf(id.GroupKind()) == plan.StageWorkloads {
			namespaces[id.Namespace] = namespaces[id.Namespace] || !health.IsCustom(id.GroupKind())
		}
	}
	return namespaces
}

// podStays reports whether a pod, or a copy of it, is there once the rollout has ended.
func (p *pass) podStays(pod observe.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return p.outlastsRollout(pod)
	}
	// Below its partition, a StatefulSet makes a deleted pod again from the old template.
	set := p.tasks.WorkloadOf(pod)
	return set != nil && set.Is(kinds.StatefulSet) && !set.RollsOver(pod.Pod) && set.Get("spec.updateStrategy.rollingUpdate").Exists()
}

// objectsUsedBy lists what a pod needs in order to restart, or to be created again as it is.
func objectsUsedBy(pod *corev1.Pod) []manifest.ID {
	ids := []manifest.ID{{Group: kinds.PriorityClass.Group, Kind: kinds.PriorityClass.Kind, Name: pod.Spec.PriorityClassName}}
	if name := pod.Spec.RuntimeClassName; name != nil {
		ids = append(ids, manifest.ID{Group: kinds.RuntimeClass.Group, Kind: kinds.RuntimeClass.Kind, Name: *name})
	}
	for _, reference := range podspec.References(&pod.Spec) {
		ids = append(ids, manifest.ID{Kind: reference.Kind, Namespace: pod.Namespace, Name: reference.Name})
	}
	return ids
}

// staying lists the objects that the release will still have or track after this run.
func (p *Pruner) staying() []manifest.ID {
	var ids []manifest.ID
	for _, t := range p.tasks.All {
		ids = append(ids, t.ID)
	}
	for _, left := range p.Leftovers {
		if left.Action == rollout.Kept {
			ids = append(ids, left.ID)
		}
	}
	return ids
}
