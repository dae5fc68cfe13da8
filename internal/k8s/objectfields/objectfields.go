// Package objectfields reads an object's fields, whether it is typed or unstructured.
package objectfields

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Of returns an object's content, which may be shared and must not be changed. It is nil for a nil object.
func Of(object runtime.Object) map[string]any {
	switch object := object.(type) {
	case nil:
		return nil
	case *unstructured.Unstructured:
		return object.Object
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // What was decoded from JSON converts.
	return fields
}

// As reads the fields at a path into a type. It never returns nil, and reports whether they were there and fitted.
func As[T any](fields map[string]any, path ...string) (*T, bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	inner, _ := value.(map[string]any)
	result := new(T)
	return result, inner != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(inner, result) == nil
}
