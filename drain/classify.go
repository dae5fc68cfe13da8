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
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
)

// The priorities of system-cluster-critical and system-node-critical.
const (
	clusterCritical = 2_000_000_000
	nodeCritical    = 2_000_001_000
)

// evictionGroup orders the pods, the lowest group first. Critical pods, such as DNS and storage, go last,
// because the others may need them in order to shut down.
func evictionGroup(pod *corev1.Pod) int {
	switch {
	case pod.Spec.Priority == nil || *pod.Spec.Priority < clusterCritical:
		return 0
	case *pod.Spec.Priority < nodeCritical:
		return 1
	default:
		return 2
	}
}

// classify decides from the options whether a pod is to be evicted, skipped or refused. It does not look at disruption budgets.
func (d *drainer) classify(ctx context.Context, pod *corev1.Pod, unreachable bool) (podProgress, error) {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	podLabels := labels.Set(pod.Labels)
	if mark, marked := markOf(pod); marked {
		podLabels = labels.Merge(podLabels, labels.Set{hashLabel: mark.Hash})
	}
	switch {
	case !d.only.Matches(podLabels):
		return podProgress{state: Skipped, reason: "NotSelected", message: "the pod selector leaves it out"}, nil
	case d.spare.Matches(podLabels):
		return podProgress{state: Skipped, reason: "Spared", message: "it is spared"}, nil
	case mirror:
		return podProgress{state: Skipped, reason: "Mirror", message: "it mirrors a static pod"}, nil
	}
	owner := metav1.GetControllerOf(pod)
	owned := owner != nil
	if owned && isKind(owner, kinds.DaemonSet) {
		daemonSet, err := lookUp[appsv1.DaemonSet](ctx, d, pod.Namespace, owner.Name)
		if err != nil && !errors.Is(err, kube.ErrForbidden) {
			return podProgress{}, err
		}
		owned = daemonSet != nil || err != nil // A DaemonSet that may not be read is assumed to exist.
		switch {
		case owned && d.RefuseDaemonSets && !podspec.IsFinished(pod):
			return blockedForGood("DaemonSet", "it belongs to daemonset/"+owner.Name+"; --ignore-daemonsets skips it"), nil
		case owned:
			return podProgress{state: Skipped, reason: "DaemonSet", message: "it belongs to daemonset/" + owner.Name}, nil
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return d.classifyDeleted(pod, unreachable), nil
	case podspec.IsFinished(pod):
		return podProgress{state: Pending}, nil
	}
	if refusal := d.checkLoss(pod, owned || isSurging(pod)); refusal.final {
		return refusal, nil
	}
	return d.planSurge(ctx, pod)
}

// checkLoss blocks a pod that has emptyDir data or no owner, unless the options allow its loss.
func (d *drainer) checkLoss(pod *corev1.Pod, owned bool) podProgress {
	var volumes, losses []string
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil {
			volumes = append(volumes, volume.Name)
		}
	}
	reason := ""
	if len(volumes) > 0 && !d.DeleteEmptyDirData {
		reason = "EmptyDir"
		names := strings.Join(volumes, ", ")
		losses = append(losses, fmt.Sprintf("its emptyDir data (%s) would be lost; --delete-emptydir-data allows that", names))
	}
	if !owned && !d.Force {
		reason = "NoOwner"
		losses = append(losses, "it has no owner to replace it; --force evicts it anyway")
	}
	if reason == "" {
		return podProgress{}
	}
	return blockedForGood(reason, strings.Join(losses, ". Also, "))
}

// classifyDeleted is for a pod that is already being deleted. It never forces the pod out: if its node is only
// cut off from the network, a StatefulSet's pod would then run twice.
func (d *drainer) classifyDeleted(pod *corev1.Pod, unreachable bool) podProgress {
	overdue := d.cluster.Now().Sub(pod.DeletionTimestamp.Time)
	switch {
	case unreachable:
		return podProgress{state: Stranded, reason: "NodeUnreachable", message: "it is deleted, but its node is unreachable and may still run it"}
	case d.SkipWaitForDelete > 0 && overdue > d.SkipWaitForDelete:
		message := fmt.Sprintf("it should have been gone more than %s ago", d.SkipWaitForDelete)
		return podProgress{state: Stranded, reason: "Overdue", message: message}
	case len(pod.Finalizers) > 0:
		return podProgress{state: Terminating, reason: "Finalizer", message: "it waits for the finalizer " + strings.Join(pod.Finalizers, ", ")}
	default:
		return podProgress{state: Terminating}
	}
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

func isKind(owner *metav1.OwnerReference, kind schema.GroupKind) bool {
	return owner != nil && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == kind
}

// lookUp gets an object, or nil if there is none. The answer is cached until the drain moves on to the next node.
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
