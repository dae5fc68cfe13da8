// Package operand holds the facts about what operators make for custom resources: workloads, pods, and further custom resources.
package operand

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// Deepest is how many owners may stand between a pod and its custom resource. A Knative Service has four.
const Deepest = 7

// releaseAnnotations name the release that has installed an object.
var releaseAnnotations = []string{"landfall.dev/release", "meta.helm.sh/release-name"}

// Owners returns the references to whoever made an object: its controller, or all its owners if it has none.
// Strimzi, for one, marks only a pod's reference as a controller's.
func Owners(object metav1.Object) []metav1.OwnerReference {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return []metav1.OwnerReference{*controller}
	}
	return object.GetOwnerReferences()
}

// IsMadeFor reports whether an object was made for an owner. Some resources only group what other people have installed,
// by adding themselves as owners of it.
func IsMadeFor(object, owner metav1.Object) bool {
	// Kubernetes ignores an owner in another namespace.
	if owner.GetNamespace() != "" && object.GetNamespace() != owner.GetNamespace() {
		return false
	}
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return controller.UID == owner.GetUID()
	}
	installedByOthers := slices.ContainsFunc(releaseAnnotations, func(key string) bool {
		release := object.GetAnnotations()[key]
		return release != "" && release != owner.GetAnnotations()[key]
	})
	namesOwner := func(reference metav1.OwnerReference) bool { return reference.UID == owner.GetUID() }
	return !installedByOthers && slices.ContainsFunc(object.GetOwnerReferences(), namesOwner)
}

// IsTask reports whether an object is a Job, or a pod that may end. Whether to try it again is then up to its operator.
func IsTask(object runtime.Object) bool {
	policy := corev1.RestartPolicyAlways
	switch object := object.(type) {
	case *corev1.Pod:
		policy = object.Spec.RestartPolicy
	case *unstructured.Unstructured:
		if object.GroupVersionKind().GroupKind() == kinds.Pod {
			stated, _, _ := unstructured.NestedString(object.Object, "spec", "restartPolicy")
			policy = corev1.RestartPolicy(stated)
		}
	}
	mayEnd := policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure
	return mayEnd || object.GetObjectKind().GroupVersionKind().GroupKind() == kinds.Job
}

// podFields are the names under which custom resources usually describe their pods.
var podFields = []string{"containers", "podTemplate", "image", "imageName", "replicas", "instances", "nodeSets"}

// AreExpected guesses from a custom resource's spec whether its operator makes pods for it, which nothing else tells
// before they exist. A ServiceMonitor or a Certificate has none of these fields.
func AreExpected(resource runtime.Object) bool {
	content, ok := resource.(*unstructured.Unstructured)
	if !ok {
		return false
	}
	spec, _ := content.Object["spec"].(map[string]any)
	return hasPodField(spec, 3)
}

func hasPodField(fields map[string]any, depth int) bool {
	for name, value := range fields {
		nested, _ := value.(map[string]any)
		if slices.Contains(podFields, name) || depth > 1 && hasPodField(nested, depth-1) {
			return true
		}
	}
	return false
}
