// Package objectdiff shows people how two states of an object differ.
package objectdiff

import (
	"reflect"

	udiff "github.com/aymanbagabas/go-udiff"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/manifest"
)

// Unified returns a unified diff of two objects as YAML; either may be nil. It is empty if they are equal.
// Of a Secret's data it shows only which keys differ.
func Unified(before, after *unstructured.Unstructured, beforeLabel, afterLabel string) (string, error) {
	from, err := render(before, after, "(old value)")
	if err != nil {
		return "", err
	}
	to, err := render(after, before, "(new value)")
	if err != nil {
		return "", err
	}
	return udiff.Unified(beforeLabel, afterLabel, from, to), nil
}

func render(object, other *unstructured.Unstructured, differs string) (string, error) {
	if object == nil {
		return "", nil
	}
	shown := manifest.RedactObject(object).DeepCopy()
	// kubectl's annotation repeats the whole object on one line.
	unstructured.RemoveNestedField(shown.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if len(shown.GetAnnotations()) == 0 {
		shown.SetAnnotations(nil)
	}
	if isSecret(object) && other != nil {
		hidden, values, others := data(shown), data(object), data(other)
		for key := range hidden {
			if !reflect.DeepEqual(values[key], others[key]) {
				hidden[key] = differs
			}
		}
	}
	text, err := yaml.Marshal(shown.Object)
	return string(text), err
}

func data(secret *unstructured.Unstructured) map[string]any {
	values, _ := secret.Object["data"].(map[string]any)
	return values
}
