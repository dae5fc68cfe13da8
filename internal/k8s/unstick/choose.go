package unstick

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// stuckPods are those that were seen unready while no other pod was being replaced.
type stuckPods map[types.UID]bool

// next returns the pod to delete now, or nil. A working pod often turns unready while another is replaced, as when
// a database loses its quorum. That pod is not stuck, and to delete it would take a second member down.
func (stuck stuckPods) next(set *appsv1.StatefulSet, pods []*corev1.Pod) *corev1.Pod {
	abandoned := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !isAbandoned(set, pod) })
	if slices.ContainsFunc(abandoned, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
		return nil
	}
	unready := slices.DeleteFunc(abandoned, func(pod *corev1.Pod) bool { return !isUnready(pod) })
	slices.SortFunc(unready, func(a, b *corev1.Pod) int { return podspec.Ordinal(b) - podspec.Ordinal(a) })
	missing := set.Spec.Replicas != nil && len(pods) < int(*set.Spec.Replicas)
	for _, pod := range unready {
		isReplacement := func(other *corev1.Pod) bool {
			isStarting := isUnready(other) && !other.CreationTimestamp.Before(&pod.CreationTimestamp)
			return !isAbandoned(set, other) && (other.DeletionTimestamp != nil || isStarting)
		}
		if !missing && !slices.ContainsFunc(pods, isReplacement) || cannotRun(pod) {
			stuck[pod.UID] = true
		}
	}
	if i := slices.IndexFunc(unready, func(pod *corev1.Pod) bool { return stuck[pod.UID] }); i >= 0 {
		return unready[i]
	}
	return nil
}

// cannotRun reports whether a pod is unready for a reason of its own: it has not started, keeps crashing, or has
// never been ready.
func cannotRun(pod *corev1.Pod) bool {
	ready := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	if ready < 0 || pod.Status.Phase == corev1.PodPending {
		return true
	}
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) bool {
		running := container.State.Running
		neverReady := running != nil && container.RestartCount == 0 &&
			!pod.Status.Conditions[ready].LastTransitionTime.After(running.StartedAt.Time)
		return container.State.Waiting != nil || neverReady
	})
}

// isAbandoned reports whether a pod is on a revision that the StatefulSet neither rolls out nor means to keep it on.
func isAbandoned(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	revision := pod.Labels[appsv1.StatefulSetRevisionLabel]
	strategy := set.Spec.UpdateStrategy
	first := 0
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	belowPartition := strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil &&
		podspec.IsBelowPartition(pod, first, int(*strategy.RollingUpdate.Partition))
	mayStay := strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || belowPartition
	return revision != set.Status.UpdateRevision && (!mayStay || revision != set.Status.CurrentRevision)
}

func isUnready(pod *corev1.Pod) bool { return !podspec.IsReady(pod) }
