package objectdiff

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

// ConcealBoth is [ConcealCopies] for the two sides of a diff. It also hides the value that a secret one replaces, which
// was most likely secret too, though the redactor may never have seen it. Such a pair still shows as a change.
func ConcealBoth(redact func(string) string, before, after *unstructured.Unstructured) {
	if before != nil && after != nil && !isSecret(after) {
		for field, value := range after.Object {
			if earlier, found := before.Object[field]; found && field != "apiVersion" && field != "kind" {
				before.Object[field], after.Object[field] = markReplaced(redact, earlier, value)
			}
		}
	}
	ConcealCopies(redact, before)
	ConcealCopies(redact, after)
}

// markReplaced changes maps and lists in place.
func markReplaced(redact func(string) string, before, after any) (_, _ any) {
	switch later := after.(type) {
	case map[string]any:
		earlier, _ := before.(map[string]any)
		for key, value := range earlier {
			if _, found := later[key]; found {
				earlier[key], later[key] = markReplaced(redact, value, later[key])
			}
		}
	case []any:
		earlier, _ := before.([]any)
		byName := map[string]int{}
		for i, item := range earlier {
			byName[nameOf(item)] = i
		}
		for i, item := range later {
			at, found := i, i < len(earlier)
			if name := nameOf(item); name != "" {
				at, found = byName[name]
			}
			if found {
				earlier[at], later[i] = markReplaced(redact, earlier[at], item)
			}
		}
	default:
		if !reflect.DeepEqual(before, after) && Concealed(redact, after) == manifest.Redacted {
			return manifest.Redacted + " (old value)", manifest.Redacted + " (new value)"
		}
	}
	return before, after
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
