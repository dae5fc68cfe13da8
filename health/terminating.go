package health

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// namespaceDeletionConditions say what is left in a namespace that is being deleted.
var namespaceDeletionConditions = []string{
	"NamespaceContentRemaining", "NamespaceFinalizersRemaining", "NamespaceDeletionDiscoveryFailure", "NamespaceDeletionContentFailure",
}

// judgeTerminating says what a deletion is waiting for.
func judgeTerminating(s Snapshot) Status {
	var holders []string
	if len(s.Pods) > 0 {
		holder := "pod " + s.Pods[0].Name
		if finalizers := s.Pods[0].Finalizers; len(finalizers) > 0 {
			holder += " (with finalizer " + strings.Join(finalizers, ", ") + ")"
		}
		if len(s.Pods) > 1 {
			holder += fmt.Sprintf(" and %d more", len(s.Pods)-1)
		}
		holders = append(holders, holder)
	}
	for _, finalizer := range s.Object.GetFinalizers() {
		holders = append(holders, "finalizer "+finalizer)
	}
	if pod, ok := s.Object.(*corev1.Pod); ok && !podspec.IsFinished(pod) && pod.Spec.NodeName != "" {
		holders = append(holders, "its containers on node "+pod.Spec.NodeName)
	}
	conditions := conditionsOf(objectfields.Of(s.Object))
	for _, kind := range namespaceDeletionConditions {
		if c := conditions[kind]; c.isTrue() && !slices.Contains(holders, c.message) {
			holders = append(holders, "its contents ("+c.message+")")
		}
	}
	if len(holders) == 0 {
		return Status{State: Terminating, Message: "being deleted"}
	}
	return Status{State: Terminating, Message: "being deleted, held up by " + strings.Join(holders, ", ")}
}
