package drift

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// shape is what the Go type of a built-in kind says of a field. A custom resource's fields have no type.
type shape struct {
	goType reflect.Type
	// optional fields tell a zero from no value.
	optional bool
	// unknown is a field that the type lacks.
	unknown  bool
	mergeKey string
	// amounts is set under the keys where custom resources keep quantities.
	amounts bool
}

func shapeOf(gvk schema.GroupVersionKind) shape {
	return shape{goType: scheme.Scheme.AllKnownTypes()[gvk]}
}

func typedShape(goType reflect.Type) shape {
	if goType.Kind() == reflect.Pointer {
		return shape{goType: goType.Elem(), optional: true}
	}
	return shape{goType: goType}
}

func (s shape) field(key string) shape {
	switch {
	case s.goType == nil:
		return shape{unknown: s.unknown, amounts: s.amounts || slices.Contains([]string{"requests", "limits", "cpu", "memory", "storage", "size"}, key)}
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
		return shape{unknown: s.unknown, amounts: s.amounts}
	}
	item := typedShape(s.goType.Elem())
	item.optional = true
	return item
}

// keys names a list's items, if something other than their order tells them apart.
func (s shape) keys(items []any) ([]string, bool) {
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

// isUnset holds for what the server reads as no value, and so drops or fills with a default.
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
		// Without a type there is no telling whether a zero is dropped.
		return s.goType == nil && (wanted == "" || wanted == false || wanted == int64(0))
	case s.amounts || s.goType == reflect.TypeFor[resource.Quantity]():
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
