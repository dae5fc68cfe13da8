package drift

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// shape is what the Go type of a built-in kind says of a field. A custom resource's fields have no type.
type shape struct {
	goType reflect.Type
	// root is set for the object itself, whose metadata has the same type in every kind.
	root bool
	// optional is set if the server keeps a zero in the field, rather than read it as no value.
	optional bool
	// unknown is set for a field that the type lacks.
	unknown bool
	// mergeKey is the field that identifies the items of a list, such as "name".
	mergeKey string
	// set marks a list of strings that is merged value by value, such as finalizers.
	set bool
	// quantities is set at and below the quantityKeys of a custom resource.
	quantities bool
}

// quantityKeys are the keys under which custom resources usually keep quantities.
var quantityKeys = []string{"requests", "limits", "cpu", "memory", "storage", "size"}

func shapeOf(gvk schema.GroupVersionKind) shape {
	return shape{goType: scheme.Scheme.AllKnownTypes()[gvk], root: true}
}

func typedShape(goType reflect.Type) shape {
	if goType.Kind() == reflect.Pointer {
		return shape{goType: goType.Elem(), optional: true}
	}
	return shape{goType: goType}
}

func (s shape) field(key string) shape {
	switch {
	case s.root && key == "metadata":
		return shape{goType: reflect.TypeFor[metav1.ObjectMeta]()}
	case s.goType == nil:
		return shape{unknown: s.unknown, quantities: s.quantities || slices.Contains(quantityKeys, key)}
	case s.goType.Kind() == reflect.Map:
		return shape{goType: s.goType.Elem(), optional: true}
	case s.goType.Kind() != reflect.Struct:
		return shape{}
	}
	for field := range s.goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := typedShape(field.Type)
		if name == key {
			inner.mergeKey = field.Tag.Get("patchMergeKey")
			inner.set = inner.mergeKey == "" && field.Tag.Get("patchStrategy") == "merge"
			return inner
		}
		if name == "" && field.Anonymous {
			if inlined := inner.field(key); !inlined.unknown {
				return inlined
			}
		}
	}
	return shape{unknown: true}
}

func (s shape) item() shape {
	if s.goType == nil || s.goType.Kind() != reflect.Slice {
		return shape{unknown: s.unknown, quantities: s.quantities}
	}
	item := typedShape(s.goType.Elem())
	item.optional = true
	return item
}

// keys names a list's items, as in "name=app". It reports false if only their positions tell them apart.
// A custom resource's items are taken to be keyed by name, if each has its own.
func (s shape) keys(items []any) ([]string, bool) {
	if s.set {
		return setKeys(items)
	}
	name := s.mergeKey
	if s.goType == nil {
		name = "name"
	}
	keys := make([]string, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		key := fmt.Sprintf("%s=%v", name, fields[name])
		if protocol, _ := fields["protocol"].(string); name != "name" && protocol != "" && protocol != "TCP" {
			key += "/" + protocol
		}
		if fields[name] == nil || slices.Contains(keys, key) {
			return nil, false
		}
		keys[i] = key
	}
	return keys, name != ""
}

func setKeys(items []any) ([]string, bool) {
	keys := make([]string, 0, len(items))
	for _, item := range items {
		key, isText := item.(string)
		if !isText || slices.Contains(keys, key) {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}

// isUnset reports whether the server reads a value as no value, and so drops it or fills in a default.
func (s shape) isUnset(value any) bool {
	if s.goType == nil || s.optional {
		return value == nil
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

func (s shape) equal(wanted, live any) bool {
	switch {
	case reflect.DeepEqual(wanted, live):
		return true
	case live == nil:
		// Without a type, a zero that the server dropped cannot be told from one that someone removed.
		return s.goType == nil && (wanted == "" || wanted == false || wanted == int64(0))
	case s.quantities || s.goType == reflect.TypeFor[resource.Quantity]():
		a, aErr := resource.ParseQuantity(fmt.Sprint(wanted))
		b, bErr := resource.ParseQuantity(fmt.Sprint(live))
		// The server rounds up to a thousandth.
		a.RoundUp(resource.Milli)
		b.RoundUp(resource.Milli)
		return aErr == nil && bErr == nil && a.Cmp(b) == 0
	case s.goType == reflect.TypeFor[[]byte]():
		a, aErr := base64.StdEncoding.DecodeString(fmt.Sprint(wanted))
		b, bErr := base64.StdEncoding.DecodeString(fmt.Sprint(live))
		return aErr == nil && bErr == nil && bytes.Equal(a, b)
	}
	number, isFloat := wanted.(float64)
	whole, isWhole := live.(int64)
	return isFloat && isWhole && number == float64(whole)
}
