package routing

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// SpecOf returns a Service's spec. It is empty for a nil object.
func SpecOf(service runtime.Object) *corev1.ServiceSpec {
	spec, _ := objectfields.As[corev1.ServiceSpec](objectfields.Of(service), "spec")
	return spec
}

// podTemplate has only the fields that a Service depends on, which makes it several times quicker to read.
type podTemplate struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Containers     []container `json:"containers"`
		InitContainers []container `json:"initContainers"`
	} `json:"spec"`
}

type container struct {
	Ports         []corev1.ContainerPort         `json:"ports"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
}

func containers(all []container) (converted []corev1.Container) {
	for _, c := range all {
		converted = append(converted, corev1.Container{Ports: c.Ports, RestartPolicy: c.RestartPolicy})
	}
	return converted
}

// TemplateOf returns the labels and ports of a workload's pod template. It is nil for a nil object, and for another kind.
func TemplateOf(workload runtime.Object) *corev1.PodTemplateSpec {
	if workload == nil {
		return nil
	}
	path := podspec.TemplatePath(workload.GetObjectKind().GroupVersionKind().GroupKind())
	if path == nil {
		return nil
	}
	template, _ := objectfields.As[podTemplate](objectfields.Of(workload), path...)
	return &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Metadata.Labels},
		Spec:       corev1.PodSpec{Containers: containers(template.Spec.Containers), InitContainers: containers(template.Spec.InitContainers)},
	}
}

// WorkloadOf returns the workload that made a pod, or else the pod itself. A Deployment's name is read off that of its
// ReplicaSet, so that ReplicaSets need not be watched.
func WorkloadOf(pod *corev1.Pod) manifest.ID {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return manifest.ID{Kind: kinds.Pod.Kind, Namespace: pod.Namespace, Name: pod.Name}
	}
	group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
	id := manifest.ID{Group: group, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
	name, hasHash := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if hasHash && id.GroupKind() == kinds.ReplicaSet {
		id.Kind, id.Name = kinds.Deployment.Kind, name
	}
	return id
}
