package manifest

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
)

// normalize turns what objects built in code may hold, such as an int or a []string, into what a file would give.
// A value that JSON cannot hold stays as it is.
func normalize(value any) any {
	switch value.(type) {
	case nil, string, bool, int64, float64, []any, map[string]any:
		return value
	}
	var normal any
	if data, err := json.Marshal(value); err != nil || json.Unmarshal(data, &normal) != nil {
		return value
	}
	return normal
}

// copyValue is a deep copy that, unlike apimachinery's, does not panic on an int.
func copyValue(value any) any {
	switch normal := normalize(value).(type) {
	case map[string]any:
		return copyMap(normal)
	case []any:
		items := slices.Clone(normal)
		for i, item := range items {
			items[i] = copyValue(item)
		}
		return items
	default:
		return normal
	}
}

func copyMap(fields map[string]any) map[string]any {
	copied := maps.Clone(fields)
	for key, value := range fields {
		if _, isString := value.(string); !isString {
			copied[key] = copyValue(value)
		}
	}
	return copied
}

// mapAt returns the map under the keys, not a copy, or nil.
func mapAt(value any, keys ...string) map[string]any {
	fields, _ := normalize(value).(map[string]any)
	for _, key := range keys {
		fields, _ = normalize(fields[key]).(map[string]any)
	}
	return fields
}

func listAt(fields map[string]any, key string) []any {
	items, _ := normalize(fields[key]).([]any)
	return items
}

func sortedKeys[V any](fields map[string]V) []string {
	return slices.Sorted(maps.Keys(fields))
}

// describe names a value's type without showing the value.
func describe(value any) string {
	switch value.(type) {
	case nil:
		return "nothing"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a value that JSON cannot hold"
}
