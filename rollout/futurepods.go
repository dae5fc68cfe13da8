package rollout

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// controllerLabels are on pods without being in their template.
var controllerLabels = []string{
	appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel,
	batchv1.JobNameLabel, "job-name",
}

// workloadChange says what the pods of one of the run's workloads will be like. With it a Service is judged before the
// rollout has replaced the old pods, which may be in time to keep them.
type workloadChange struct {
	id manifest.ID
	// before and after are the pod templates. They are the same for a workload that is new or was not written.
	before, after *corev1.PodTemplateSpec
	written       bool
	// underWay is set until the workload is healthy. It will then have ready pods, or fail the run by itself.
	underWay bool
	// replacesPods is set if no pod of an old template will stay.
	replacesPods bool
	scaledToZero bool
	// newPods holds the names of the pods that were made from the present template.
	newPods map[string]bool
}

func newWorkloadChange(before, after mirror.Object, written bool, status health.Status) *workloadChange {
	w := &workloadChange{id: manifest.IDOf(after), after: routing.TemplateOf(after), written: written, underWay: isUnderWay(status)}
	w.before = w.after
	if before != nil && written {
		w.before = routing.TemplateOf(before)
	}
	w.newPods = map[string]bool{}
	for _, container := range status.Containers {
		w.newPods[container.Pod] = true
	}
	fields := objectfields.Of(after)
	replicas, hasReplicas, _ := unstructured.NestedInt64(fields, "spec", "replicas")
	if w.id.GroupKind() == kinds.DaemonSet && !w.underWay {
		replicas, hasReplicas, _ = unstructured.NestedInt64(fields, "status", "desiredNumberScheduled")
	}
	w.scaledToZero = hasReplicas && replicas == 0
	paused, _, _ := unstructured.NestedBool(fields, "spec", "paused")
	strategy, _, _ := unstructured.NestedString(fields, "spec", "updateStrategy", "type")
	partition, _, _ := unstructured.NestedInt64(fields, "spec", "updateStrategy", "rollingUpdate", "partition")
	w.replacesPods = kinds.RollsOut(w.id.GroupKind()) && !paused && strategy != "OnDelete" && partition == 0
	return w
}

func isUnderWay(status health.Status) bool {
	return status.State != health.Healthy && status.State != health.Suspended
}

// futureOf returns a live pod as it will be, or as the pod that replaces it. It is nil if there will be none.
func (w *workloadChange) futureOf(pod *corev1.Pod) *corev1.Pod {
	switch {
	case w.scaledToZero:
		return nil
	case !w.replacesPods || w.newPods[pod.Name]:
		return pod
	case !w.underWay && len(w.newPods) > 0:
		return nil // The watch of pods has yet to show that it is going.
	}
	return w.successorOf(pod)
}

// successorOf applies the change of the template to an old pod. So it keeps the labels and ports that a controller,
// a webhook or the app itself has added, since the new pods will get them too.
func (w *workloadChange) successorOf(pod *corev1.Pod) *corev1.Pod {
	next := &corev1.Pod{ObjectMeta: pod.ObjectMeta}
	next.Labels = map[string]string{}
	maps.Copy(next.Labels, pod.Labels)
	for key := range w.before.Labels {
		if _, stays := w.after.Labels[key]; !stays {
			delete(next.Labels, key)
		}
	}
	for key, value := range w.after.Labels {
		_, has := next.Labels[key]
		if !has || value != w.before.Labels[key] {
			next.Labels[key] = value
		}
	}
	old := routing.ContainerPorts(&w.before.Spec)
	added := slices.DeleteFunc(routing.ContainerPorts(&pod.Spec), func(port corev1.ContainerPort) bool {
		return slices.ContainsFunc(old, func(was corev1.ContainerPort) bool { return was.Name == port.Name })
	})
	next.Spec.Containers = []corev1.Container{{Ports: append(added, routing.ContainerPorts(&w.after.Spec)...)}}
	return next
}

// plannedPod stands for the pods that the workload has yet to make.
func (w *workloadChange) plannedPod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: w.after.ObjectMeta, Spec: w.after.Spec}
	pod.Namespace = w.id.Namespace
	// The version is there only so that the group can be read.
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: w.id.Group + "/v1", Kind: w.id.Kind, Name: w.id.Name, Controller: new(true)}}
	return pod
}

// mayMatch reports whether the workload's pods could come to match a selector. A label that neither template has may
// be added later, as to a leader's pod. That is believed only of a workload that the selector seems to be meant for.
func (w *workloadChange) mayMatch(selector map[string]string, servedBefore bool) bool {
	related := servedBefore
	for key, wanted := range selector {
		value, has := w.after.Labels[key]
		_, had := w.before.Labels[key]
		if has && value != wanted || !has && (had || w.isMisspelt(key, wanted)) {
			return false
		}
		related = related || has || slices.Contains(controllerLabels, key)
	}
	return related && !w.scaledToZero
}

// isMisspelt reports whether the template has a label's value under a key that is spelt almost the same.
func (w *workloadChange) isMisspelt(key, value string) bool {
	meant := spelling.Slip(key, slices.Sorted(maps.Keys(w.after.Labels)))
	return meant != "" && w.after.Labels[meant] == value
}

// dropsLabelOrPort reports whether the new template lacks something that a Service can have relied on.
func (w *workloadChange) dropsLabelOrPort() bool {
	if w.before == w.after || !w.replacesPods || w.scaledToZero {
		return false
	}
	dropsPort := slices.ContainsFunc(routing.ContainerPorts(&w.before.Spec), func(was corev1.ContainerPort) bool {
		return was.Name != "" && !slices.ContainsFunc(routing.ContainerPorts(&w.after.Spec), func(is corev1.ContainerPort) bool {
			return is.Name == was.Name && is.Protocol == was.Protocol
		})
	})
	return dropsPort || !routing.Matches(w.before.Labels, w.after.Labels)
}
