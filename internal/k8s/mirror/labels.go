package mirror

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

type label struct{ namespace, key, value string }

// labelIndex holds pods by their labels, and workloads by those of their pod templates. With it, the work for one
// Service does not grow with the pods of its namespace. Its zero value is empty.
type labelIndex struct {
	objects index[label]
}

func podLabels(object Object) map[string]string {
	switch object := object.(type) {
	case *corev1.Pod:
		return object.Labels
	case *unstructured.Unstructured:
		if path := podspec.TemplatePath(object.GroupVersionKind().GroupKind(), "metadata", "labels"); path != nil {
			labels, _, _ := unstructured.NestedStringMap(object.Object, path...)
			return labels
		}
	}
	return nil
}

func (i *labelIndex) add(object Object) {
	if i.objects == nil {
		i.objects = index[label]{}
	}
	for key, value := range podLabels(object) {
		i.objects.add(label{object.GetNamespace(), key, value}, object)
	}
}

func (i *labelIndex) remove(object Object) {
	for key, value := range podLabels(object) {
		i.objects.remove(label{object.GetNamespace(), key, value}, object)
	}
}

// matching returns the objects that have all of these labels, by name. It looks only at those with the rarest one.
func (i *labelIndex) matching(namespace string, selector map[string]string) []Object {
	var sets []map[types.UID]Object
	var smallest map[types.UID]Object
	for key, value := range selector {
		set := i.objects[label{namespace, key, value}]
		if len(sets) == 0 || len(set) < len(smallest) {
			smallest = set
		}
		sets = append(sets, set)
	}
	var matches []Object
	for uid, object := range smallest {
		if !slices.ContainsFunc(sets, func(set map[types.UID]Object) bool { return set[uid] == nil }) {
			matches = append(matches, object)
		}
	}
	return ByName(matches)
}
