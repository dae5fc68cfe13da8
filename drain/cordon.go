package drain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/conflict"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/whoami"
	"github.com/landfall-dev/landfall/kube"
)

// Customary reasons for a cordon. Any other text will do as well.
const (
	// Manual stands for an empty reason, and for a cordon that another tool made.
	Manual    = "manual"
	Updating  = "updating"
	Rebooting = "rebooting"
	Deleting  = "deleting"
)

// CordonResult is a node's state after [Cordon] or [Uncordon].
type CordonResult struct {
	Name     string `json:"name"`
	Changed  bool   `json:"changed"`
	Cordoned bool   `json:"cordoned"`
	// Reasons are all that the node is cordoned for, oldest first.
	Reasons []string `json:"reasons"`
}

// Cordon makes a node unschedulable, and adds reason to those that it is cordoned for.
func Cordon(ctx context.Context, cluster *kube.Cluster, node, reason string) (*CordonResult, error) {
	return changeReasons(ctx, cluster, node, func(reasons []string) []string {
		if slices.Contains(reasons, orManual(reason)) {
			return reasons
		}
		return append(reasons, orManual(reason))
	})
}

// Uncordon takes one reason away. The node becomes schedulable when none is left.
func Uncordon(ctx context.Context, cluster *kube.Cluster, node, reason string) (*CordonResult, error) {
	return changeReasons(ctx, cluster, node, func(reasons []string) []string {
		return slices.DeleteFunc(reasons, func(held string) bool { return held == orManual(reason) })
	})
}

// IsCordoned reports whether a node is cordoned for this reason.
func IsCordoned(ctx context.Context, cluster *kube.Cluster, node, reason string) (bool, error) {
	live, err := kube.Get[corev1.Node](ctx, cluster, "", node)
	if err != nil {
		return false, err
	}
	reasons, err := reasonsOf(live)
	return slices.Contains(reasons, orManual(reason)), err
}

func orManual(reason string) string { return cmp.Or(strings.TrimSpace(reason), Manual) }

func changeReasons(ctx context.Context, cluster *kube.Cluster, name string, change func([]string) []string) (*CordonResult, error) {
	result := &CordonResult{Name: name}
	err := conflict.Retry(ctx, func() error {
		node, err := kube.Get[corev1.Node](ctx, cluster, "", name)
		if err != nil {
			return err
		}
		before, err := recordOf(node)
		if err != nil {
			return err
		}
		result.Reasons = change(slices.Clone(before.Reasons))
		result.Cordoned = len(result.Reasons) > 0
		if slices.Equal(before.Reasons, result.Reasons) {
			return nil
		}
		// Changed stays set through a retry, because the conflict may be with our own write, whose reply was lost.
		result.Changed = true
		return writeRecord(ctx, cluster, node, nextRecord(ctx, cluster, before, result.Reasons))
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// nextRecord keeps the origins of the reasons that stay, and makes the caller that of a new one.
func nextRecord(ctx context.Context, cluster *kube.Cluster, before cordonRecord, reasons []string) cordonRecord {
	record := cordonRecord{Version: storedVersion, Reasons: reasons, Origins: map[string]cordonOrigin{}}
	for _, reason := range reasons {
		record.Origins[reason] = before.Origins[reason]
		if !slices.Contains(before.Reasons, reason) {
			record.Origins[reason] = cordonOrigin{By: whoami.Name(ctx, cluster), Since: cluster.Now().UTC().Truncate(time.Second)}
		}
	}
	return record
}

func writeRecord(ctx context.Context, cluster *kube.Cluster, node *corev1.Node, record cordonRecord) error {
	options := kube.WriteOptions{FieldManager: fieldManager}
	if len(record.Reasons) == 0 {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:null}},"spec":{"unschedulable":null}}`,
			node.ResourceVersion, cordonAnnotation)
		_, err := kube.Patch[corev1.Node](ctx, cluster, "", node.Name, types.MergePatchType, patch, options)
		return err
	}
	stored, err := json.Marshal(record)
	if err != nil {
		return err
	}
	// Only a server-side apply makes us a manager of a field that already has the value. The UID keeps it from creating a node.
	cordon := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"unschedulable": true}}}
	cordon.SetGroupVersionKind(kinds.Node.WithVersion("v1"))
	cordon.SetName(node.Name)
	cordon.SetUID(node.UID)
	cordon.SetResourceVersion(node.ResourceVersion)
	cordon.SetAnnotations(map[string]string{cordonAnnotation: string(stored)})
	_, err = kube.Apply(ctx, cluster, cordon, options)
	return err
}
