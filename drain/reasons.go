package drain

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

const (
	cordonAnnotation = "landfall.dev/cordon"
	fieldManager     = "landfall-drain"
	storedVersion    = 1
)

// CordonReason is one reason that a node is cordoned for.
type CordonReason struct {
	Reason string
	// By is the user who gave it, or the field manager of another tool's cordon. By and Since are zero if they are not known.
	By    string
	Since time.Time
}

type cordonRecord struct {
	Version int      `json:"version"`
	Reasons []string `json:"reasons"`
	// Origins are by reason. An earlier Landfall ignores them, and drops them when it writes.
	Origins map[string]cordonOrigin `json:"origins,omitempty"`
}

type cordonOrigin struct {
	By    string    `json:"by,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// CordonReasons returns what a node is cordoned for, oldest first. The node must have its managed fields.
func CordonReasons(node *corev1.Node) ([]CordonReason, error) {
	record, err := recordOf(node)
	var reasons []CordonReason
	for _, reason := range record.Reasons {
		reasons = append(reasons, CordonReason{Reason: reason, By: record.Origins[reason].By, Since: record.Origins[reason].Since})
	}
	return reasons, err
}

func reasonsOf(node *corev1.Node) ([]string, error) {
	record, err := recordOf(node)
	return record.Reasons, err
}

func recordOf(node *corev1.Node) (cordonRecord, error) {
	if !node.Spec.Unschedulable {
		return cordonRecord{Reasons: []string{}}, nil
	}
	stored, recorded := node.Annotations[cordonAnnotation]
	if !recorded || !stillOurs(node) {
		return foreignCordon(node), nil
	}
	var record cordonRecord
	if err := json.Unmarshal([]byte(stored), &record); err != nil || record.Version != storedVersion || len(record.Reasons) == 0 {
		return cordonRecord{}, fmt.Errorf("%w: this version cannot read the annotation %s of node %s: %s",
			kube.ErrInvalid, cordonAnnotation, node.Name, stored)
	}
	return record, nil
}

// foreignCordon describes the cordon of another tool. The time is that of the taint which Kubernetes adds for it, since a
// field manager's time moves with each of its writes.
func foreignCordon(node *corev1.Node) cordonRecord {
	var origin cordonOrigin
	if i := slices.IndexFunc(node.ManagedFields, setsUnschedulable); i >= 0 {
		origin.By = node.ManagedFields[i].Manager
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			origin.Since = taint.TimeAdded.UTC()
		}
	}
	return cordonRecord{Reasons: []string{Manual}, Origins: map[string]cordonOrigin{Manual: origin}}
}

// stillOurs reports whether the node's annotation describes its present cordon. Another tool's uncordon leaves the
// annotation behind, but removes our field manager from spec.unschedulable. That tells a later cordon by hand from ours.
func stillOurs(node *corev1.Node) bool {
	return len(node.ManagedFields) == 0 || slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fieldManager && setsUnschedulable(entry)
	})
}

func setsUnschedulable(entry metav1.ManagedFieldsEntry) bool {
	return entry.FieldsV1 != nil && gjson.Get(entry.FieldsV1.GetRawString(), "f:spec.f:unschedulable").Exists()
}
