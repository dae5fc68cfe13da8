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

// IsFinished reports whether a pod has succeeded or failed, and so will never run again.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsActive reports whether a pod has neither ended nor been asked to.
func IsActive(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !IsFinished(pod) }
