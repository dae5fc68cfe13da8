package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/landfall-dev/landfall/kube"
)

// The priorities of system-cluster-critical and system-node-critical.
const (
	clusterCritical = 2_000_000_000
	nodeCritical    = 2_000_001_000
)

// turn orders the pods: others may need a critical pod (DNS, storage) in order to shut down.
func turn(pod *corev1.Pod) int {
	switch {
	case pod.Spec.Priority == nil || *pod.Spec.Priority < clusterCritical:
		return 0
	case *pod.Spec.Priority < nodeCritical:
		return 1
	default:
		return 2
	}
}

// classify says what the options make of a pod, before any budget has its say.
func (d *drainer) classify(ctx context.Context, pod *corev1.Pod, unreachable bool) (standing, error) {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	podLabels := labels.Set(pod.Labels)
	if mark, marked := markOf(pod); marked {
		podLabels = labels.Merge(podLabels, labels.Set{hashLabel: mark.Hash})
	}
	switch {
	case !d.only.Matches(podLabels):
		return standing{state: Skipped, reason: "NotSelected", message: "the pod selector leaves it out"}, nil
	case d.spare.Matches(podLabels):
		return standing{state: Skipped, reason: "Spared", message: "it is spared"}, nil
	case mirror:
		return standing{state: Skipped, reason: "Mirror", message: "it mirrors a static pod"}, nil
	}
	owner := metav1.GetControllerOf(pod)
	owned := owner != nil
	if owned && isApps(owner, "DaemonSet") {
		daemonSet, err := lookUp[appsv1.DaemonSet](ctx, d, pod.Namespace, owner.Name)
		if err != nil && !errors.Is(err, kube.ErrForbidden) {
			return standing{}, err
		}
		switch owned = daemonSet != nil || err != nil; {
		case owned && d.RefuseDaemonSets && !finished(pod):
			return blockedForGood("DaemonSet", "it belongs to daemonset/"+owner.Name+"; --ignore-daemonsets skips it"), nil
		case owned:
			return standing{state: Skipped, reason: "DaemonSet", message: "it belongs to daemonset/" + owner.Name}, nil
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return d.leaving(pod, unreachable), nil
	case finished(pod):
		return standing{state: Pending}, nil
	}
	if refusal := d.loss(pod, owned || isSurging(pod)); refusal.final {
		return refusal, nil
	}
	return d.planSurge(ctx, pod)
}

// loss blocks a pod whose eviction would lose what the caller has not agreed to lose.
func (d *drainer) loss(pod *corev1.Pod, owned bool) standing {
	var volumes, losses []string
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil {
			volumes = append(volumes, volume.Name)
		}
	}
	reason := ""
	if len(volumes) > 0 && !d.DeleteEmptyDirData {
		reason = "EmptyDir"
		losses = append(losses, fmt.Sprintf("its emptyDir data (%s) would be lost; --delete-emptydir-data allows that", strings.Join(volumes, ", ")))
	}
	if !owned && !d.Force {
		reason = "NoOwner"
		losses = append(losses, "it has no owner to replace it; --force evicts it anyway")
	}
	if reason == "" {
		return standing{}
	}
	return blockedForGood(reason, strings.Join(losses, ". Also, "))
}

// leaving never forces a pod out: on a node that is only cut off, a StatefulSet's pod would then run twice.
func (d *drainer) leaving(pod *corev1.Pod, unreachable bool) standing {
	overdue := d.cluster.Now().Sub(pod.DeletionTimestamp.Time)
	switch {
	case unreachable:
		return standing{state: Stranded, reason: "NodeUnreachable", message: "it is deleted, but its node is unreachable and may still run it"}
	case d.SkipWaitForDelete > 0 && overdue > d.SkipWaitForDelete:
		return standing{state: Stranded, reason: "Overdue", message: fmt.Sprintf("it should have been gone more than %s ago", d.SkipWaitForDelete)}
	case len(pod.Finalizers) > 0:
		return standing{state: Terminating, reason: "Finalizer", message: "it waits for the finalizer " + strings.Join(pod.Finalizers, ", ")}
	default:
		return standing{state: Terminating}
	}
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func readyCondition(pod *corev1.Pod) *corev1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

func isUnreachable(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionUnknown
		}
	}
	return false
}

func isApps(owner *metav1.OwnerReference, kind string) bool {
	return owner != nil && owner.Kind == kind && strings.HasPrefix(owner.APIVersion, "apps/")
}

// lookUp gets an object once for each node's turn, and returns nil if there is none.
func lookUp[T any](ctx context.Context, d *drainer, namespace, name string) (*T, error) {
	key := fmt.Sprintf("%T/%s/%s", (*T)(nil), namespace, name)
	if object, known := d.known.Load(key); known {
		return object.(*T), nil
	}
	object, err := kube.Get[T](ctx, d.cluster, namespace, name)
	if err != nil && !errors.Is(err, kube.ErrNotFound) {
		return nil, err
	}
	d.known.Store(key, object)
	return object, nil
}
