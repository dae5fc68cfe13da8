package operand

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

var (
	argoRollout   = schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}
	kafka         = schema.GroupKind{Group: "kafka.strimzi.io", Kind: "Kafka"}
	kafkaNodePool = schema.GroupKind{Group: "kafka.strimzi.io", Kind: "KafkaNodePool"}
)

// PodSource returns the other object whose spec describes a custom resource's pods, or the zero ID. A change to that
// replaces the pods, and leaves the resource's own generation as it is.
func PodSource(resource runtime.Object) manifest.ID {
	content, ok := resource.(*unstructured.Unstructured)
	if !ok {
		return manifest.ID{}
	}
	var kind schema.GroupKind
	var name string
	switch content.GroupVersionKind().GroupKind() {
	case argoRollout:
		reference, _, _ := unstructured.NestedStringMap(content.Object, "spec", "workloadRef")
		kind, name = schema.FromAPIVersionAndKind(reference["apiVersion"], reference["kind"]).GroupKind(), reference["name"]
	case kafkaNodePool:
		kind, name = kafka, content.GetLabels()["strimzi.io/cluster"]
	}
	if name == "" {
		return manifest.ID{}
	}
	return manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: content.GetNamespace(), Name: name}
}

// MayBePodSource reports whether [PodSource] can return an object of a kind.
func MayBePodSource(kind schema.GroupKind) bool {
	return kind == kafka || kind == kinds.Deployment || kind == kinds.ReplicaSet || kind == schema.GroupKind{Kind: "PodTemplate"}
}
