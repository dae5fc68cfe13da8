package write

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
)

var replicasPath = ownership.Path("spec", "replicas")

// body returns the manifest to send. It leaves spec.replicas to an autoscaler, if the workload has one.
//
// To drop the field while we manage it would reset it to 1. So until the autoscaler first takes the field, the body has
// the live count. With pinned, the server refuses that body if the object has changed since it was read.
func (w *Writer) body(t *Task, pinned bool) ([]byte, error) {
	if t.Live.IsGone() || !t.hasAutoscaler() {
		return t.Manifest, nil
	}
	ours, _ := t.Managers()
	isOurs := ownership.Fields(ours...).Has(replicasPath)
	count := t.Live.Get("spec.replicas")
	idle := count.Exists() && count.Int() == 0
	switch {
	// An autoscaler leaves a workload with no replicas alone, so it would never take over from a zero of ours.
	case idle && isOurs:
		t.WasIdle = true
		return t.Manifest, nil
	case t.SendReplicas:
		return t.Manifest, nil
	case idle && t.Get("spec.replicas").Int() > 0:
		w.Warnf(t.ID, "it stays at 0 replicas, so no pod tests the change: its count is left to its autoscaler")
	}
	return plan.Edited(t.Manifest, func(workload *unstructured.Unstructured) error {
		if !count.Exists() || !isOurs {
			unstructured.RemoveNestedField(workload.Object, "spec", "replicas")
			return nil
		}
		if pinned {
			workload.SetResourceVersion(t.Live.ResourceVersion)
		}
		return unstructured.SetNestedField(workload.Object, count.Int(), "spec", "replicas")
	})
}

// hasAutoscaler goes by the plan. If the caller may not list autoscalers, it looks for the trace of one in managedFields.
func (t *Task) hasAutoscaler() bool {
	return t.Autoscaled || t.AutoscalersHidden && slices.ContainsFunc(t.Live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return ownership.IsAutoscaler(entry) && ownership.Fields(entry).Has(replicasPath)
	})
}
