package objectdiff

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// ConcealCopies takes Secrets' values out of all but a Secret's own data. That must come before the object is
// written as YAML, which folds and quotes them.
// It spares the object's identity: a Secret often holds a user name that is also the app's.
func ConcealCopies(redact func(string) string, object *unstructured.Unstructured) {
	if object == nil {
		return
	}
	id := manifest.IDOf(object)
	for field, value := range object.Object {
		if field != "apiVersion" && field != "kind" && (field != "data" || !isSecret(object)) {
			object.Object[field] = Concealed(redact, value)
		}
	}
	object.SetNamespace(id.Namespace)
	object.SetName(id.Name)
}

// Concealed returns a copy of a JSON value without what a redactor knows.
func Concealed(redact func(string) string, value any) any {
	// A number with so few digits is a count or a port, even if a Secret happens to hold the same digits.
	const longestCount = 5
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[key] = Concealed(redact, inner)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, inner := range value {
			items[i] = Concealed(redact, inner)
		}
		return items
	case string:
		return redact(value)
	case int64, float64:
		if text := fmt.Sprint(value); len(text) > longestCount && redact(text) != text {
			return manifest.Redacted
		}
	}
	return value
}

func isSecret(object *unstructured.Unstructured) bool {
	return manifest.IDOf(object).GroupKind() == kinds.Secret
}
