package rollout

import (
	"encoding/json"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/kube"
)

// serverMetadata holds the paths below metadata that the server and controllers write.
var serverMetadata = [][]string{
	{"resourceVersion"},
	{"generation"},
	{"managedFields"},
	{"annotations", revisionAnnotation},
	{"annotations", "deprecated.daemonset.template.generation"},
}

// mergePatch returns the JSON merge patch from one state to another, less what the server and controllers write.
func mergePatch(from, to *unstructured.Unstructured) (map[string]any, error) {
	var documents [2][]byte
	for i, object := range []*unstructured.Unstructured{from, to} {
		object = object.DeepCopy()
		delete(object.Object, "status")
		for _, field := range serverMetadata {
			unstructured.RemoveNestedField(object.Object, append([]string{"metadata"}, field...)...)
		}
		// With an empty map the patch removes single keys. With none it would remove the map, and the keys of others too.
		if len(object.GetAnnotations()) == 0 {
			object.SetAnnotations(map[string]string{})
		}
		if len(object.GetLabels()) == 0 {
			object.SetLabels(map[string]string{})
		}
		var err error
		documents[i], err = json.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
	}
	patch, err := jsonpatch.CreateMergePatch(documents[0], documents[1])
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	return fields, utiljson.Unmarshal(patch, &fields)
}

// boundTo makes a patch conflict if the object has changed, so that what it replaces is known exactly.
func boundTo(live *unstructured.Unstructured, patch map[string]any) ([]byte, error) {
	bound := (&unstructured.Unstructured{Object: patch}).DeepCopy()
	if err := unstructured.SetNestedField(bound.Object, live.GetResourceVersion(), "metadata", "resourceVersion"); err != nil {
		return nil, fmt.Errorf("%w: the patch's metadata must be an object", kube.ErrInvalid)
	}
	return json.Marshal(bound.Object)
}
