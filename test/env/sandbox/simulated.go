package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const (
	// GroupKey is the label, and for a reserved group the taint, whose value names a simulated node's group.
	GroupKey = "sandbox.landfall.dev/group"
	// KwokAnnotation, set to "fake", hands a node to kwok. Without it a node's status and pods stay as they are.
	KwokAnnotation = "kwok.x-k8s.io/node"
)

// simulatedCapacity is kwok's default, with the ephemeral storage that many charts request.
var simulatedCapacity = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("1k"),
	corev1.ResourceMemory:           resource.MustParse("1Ti"),
	corev1.ResourcePods:             resource.MustParse("1M"),
	corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"),
}

// AddSimulatedNodes creates the nodes GROUP-1 to GROUP-n and waits until pods can be scheduled on them.
// Reserved nodes take only the pods that PlaceOn sends there.
func AddSimulatedNodes(ctx context.Context, client kubernetes.Interface, group string, n int, reserved bool) ([]string, error) {
	var names []string
	for i := range n {
		name := fmt.Sprintf("%s-%d", group, i+1)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{GroupKey: group, corev1.LabelHostname: name, corev1.LabelOSStable: "linux"},
			Annotations: map[string]string{KwokAnnotation: "fake"},
		}}
		node.Status = corev1.NodeStatus{Capacity: simulatedCapacity, Allocatable: simulatedCapacity}
		if reserved {
			node.Spec.Taints = []corev1.Taint{{Key: GroupKey, Value: group, Effect: corev1.TaintEffectNoSchedule}}
		}
		if _, err := client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	for _, name := range names {
		var last error
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
			last = schedulable(ctx, client, name)
			return last == nil, nil
		})
		if err != nil {
			return nil, fmt.Errorf("%w: %w", last, err)
		}
	}
	return names, nil
}

// PlaceOn sends a pod to a group of simulated nodes.
func PlaceOn(group string, spec *corev1.PodSpec) {
	if spec.NodeSelector == nil {
		spec.NodeSelector = map[string]string{}
	}
	spec.NodeSelector[GroupKey] = group
	spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: GroupKey, Value: group, Effect: corev1.TaintEffectNoSchedule})
}

// schedulable fails until the node has lost the taint that every node has before it is first ready.
func schedulable(ctx context.Context, client kubernetes.Interface, name string) error {
	node, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
		return fmt.Errorf("node %s is not ready", name)
	}
	return nil
}
