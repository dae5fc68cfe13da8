package ownership

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// Creator returns the entry of the manager that created an object, or none if others have written to it since.
func Creator(object *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	entries, _ := Partition(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "" })
	// The entry's time is taken before admission, and so may be the earlier one.
	if len(entries) != 1 || entries[0].Time == nil || entries[0].Time.After(object.GetCreationTimestamp().Time) {
		return nil
	}
	return entries
}

// Writers returns the entries of the managers that are known to have changed some fields between two states of an
// object. Each field is given by its keys and list indexes. The server takes a field from its manager when another
// changes it, but it does not record who removed one, except by an apply.
func Writers(before, after *unstructured.Unstructured, fields [][]string) []metav1.ManagedFieldsEntry {
	earlier := managersOf(before)
	var writers []metav1.ManagedFieldsEntry
	for _, now := range managersOf(after) {
		was := manager{fields: fieldpath.NewSet()}
		if i := slices.IndexFunc(earlier, func(m manager) bool { return SameManager(m.ManagedFieldsEntry, now.ManagedFieldsEntry) }); i >= 0 {
			was = earlier[i]
		}
		hasWritten := !now.Time.Equal(was.Time) || !now.fields.Difference(was.fields).Empty()
		wrote := func(steps []string) bool {
			path, value := now.find(after.Object, steps)
			oldPath, oldValue := was.find(before.Object, steps)
			if hasWritten {
				return path != nil || oldPath != nil && now.Operation == metav1.ManagedFieldsOperationApply
			}
			// Times are cut to the second, and a write to the scale has none, so a second write may leave the entry as it was.
			// The paths differ if a list's items have only moved.
			return len(path) == len(steps) && path.Equals(oldPath) && isScalar(value) && isScalar(oldValue)
		}
		if slices.ContainsFunc(fields, wrote) {
			writers = append(writers, now.ManagedFieldsEntry)
		}
	}
	return writers
}

type manager struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

func managersOf(object *unstructured.Unstructured) []manager {
	entries := object.GetManagedFields()
	if object.GroupVersionKind().GroupKind() == kinds.Secret {
		entries = WithStringData(entries)
	}
	managers := make([]manager, len(entries))
	for i, entry := range entries {
		managers[i] = manager{entry, Fields(entry)}
	}
	return managers
}

// find returns the path by which a manager has a field, and the value there. The path is shorter than the steps if the
// manager has a whole list or map that holds the field, and nil if it does not have the field.
func (m manager) find(value any, steps []string) (fieldpath.Path, any) {
	var path fieldpath.Path
	set := m.fields
	for _, step := range steps {
		element := fieldpath.PathElement{FieldName: &step}
		if items, isList := value.([]any); isList {
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(items) {
				return nil, nil
			}
			element = elementOf(set, items[index])
		}
		path, value = append(path, element), childOf(value, element)
		children, hasChildren := set.Children.Get(element)
		if value == nil || !hasChildren && !set.Members.Has(element) {
			return nil, nil
		}
		if !hasChildren {
			break
		}
		set = children
	}
	return path, value
}

// elementOf returns how a set names a list's item, or the zero element if the set does not have it.
func elementOf(set *fieldpath.Set, item any) (found fieldpath.PathElement) {
	consider := func(element fieldpath.PathElement) {
		if isItem(item, element) {
			found = element
		}
	}
	set.Members.Iterate(consider)
	set.Children.Iterate(consider)
	return found
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}
