package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// IsReady reports whether a pod's condition Ready is true. A pod that is being deleted can still be ready.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
