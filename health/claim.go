package health

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func judgeClaim(s Snapshot, claim *corev1.PersistentVolumeClaim) Status {
	switch claim.Status.Phase {
	case corev1.ClaimBound:
		return Status{State: Healthy, Message: "bound"}
	case corev1.ClaimLost:
		finding := newFinding(Certain, "ClaimLost", "its volume "+claim.Spec.VolumeName+" is gone", "")
		return Status{State: Failed, Message: "lost", Findings: []Finding{finding}}
	}
	provisioning := claim.Annotations["volume.kubernetes.io/storage-provisioner"] != "" ||
		claim.Annotations["volume.kubernetes.io/selected-node"] != ""
	hasClass := claim.Spec.StorageClassName != nil && *claim.Spec.StorageClassName != ""
	if s.EventsUnknown && hasClass && !provisioning && claim.Spec.VolumeName == "" {
		return Status{State: Healthy, Message: "pending, presumably until its first consumer", Presumed: true}
	}
	// The binding mode is taken from the claim's event, because the user may not be allowed to read the StorageClass.
	event := events(s.Events[claim.UID]).latest()
	switch {
	case event == nil:
		return progressing("pending")
	case strings.HasPrefix(event.Reason, "WaitFor") && !provisioning:
		return Status{State: Healthy, Message: "waiting for its first consumer"}
	}
	finding := newFinding(Waiting, event.Reason, "it is not bound", event.Message)
	if !provisioning && finding.needNamed("") {
		finding.Class = Blocked
	}
	return progressing("pending", finding)
}
