package health

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// replicas is a workload's rollout, by its controller's counters and by the pods that we see.
// Both must agree that it is over, because each kind's watch can lag behind the others.
type replicas struct {
	desired int32
	// doneByCounters is set if the controller's counters say that the rollout is over.
	doneByCounters bool
	// ready is the number of ready pods by those counters.
	ready int32
	// current pods are of the revision being rolled out. Kept ones are older, and meant to stay so.
	current, kept []*corev1.Pod
	outdated      int32
	refusal       refusal
}

func (s Snapshot) judgeReplicas(r replicas) Status {
	status := Status{State: Progressing}
	current := filter(r.current, podspec.IsActive)
	ready := r.ready
	if !s.PodsUnknown {
		ready = int32(len(filter(current, podspec.IsReady)) + len(filter(filter(r.kept, podspec.IsActive), podspec.IsReady)))
	}
	for _, pod := range current {
		status.Containers = append(status.Containers, s.containersOf(pod)...)
		for _, finding := range s.podFindings(pod) {
			finding.among = population{len(current), "new pods"}
			status.Findings = append(status.Findings, finding)
		}
	}
	status.Message = fmt.Sprintf("%d/%d ready", ready, r.desired)
	if r.outdated > 0 {
		status.Message += fmt.Sprintf(", %d old", r.outdated)
	}
	if r.doneByCounters && ready >= r.desired {
		if len(status.Findings) == 0 {
			status.State = Healthy
		}
		return status
	}
	// Evicted pods linger for days, and so matter only while their places are not filled.
	for _, pod := range r.current {
		if finding, ok := disruption(pod); ok && !podspec.IsActive(pod) {
			status.Findings = append(status.Findings, finding)
		}
	}
	// A refusal counts only while pods are missing: the last pod can reach us before the controller clears its condition.
	if r.refusal.why != "" && int32(len(current)) < max(1, r.desired) {
		finding := s.refused(r.refusal, len(current))
		// Old pods give their quota back as they go, which they do when new ones get ready.
		leaving := filter(s.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && !podspec.IsFinished(pod) })
		willLeave := r.outdated > 0 && len(filter(current, podspec.IsReady)) < len(current)
		if strings.Contains(r.refusal.why, "exceeded quota") && (len(leaving) > 0 || willLeave) {
			finding.Class = Waiting
		}
		status.Findings = append(status.Findings, finding)
	}
	return status
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func orOne(replicas *int32) int32 {
	if replicas == nil {
		return 1
	}
	return *replicas
}
