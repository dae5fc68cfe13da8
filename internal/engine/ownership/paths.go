package ownership

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Set holds just the given paths.
func Set(paths ...fieldpath.Path) *fieldpath.Set { return fieldpath.NewSet(paths...) }

// Within returns the part of a set that lies at or below any of the paths.
func Within(set *fieldpath.Set, paths []fieldpath.Path) *fieldpath.Set {
	within := fieldpath.NewSet()
	for member := range set.All() {
		if slices.ContainsFunc(paths, func(path fieldpath.Path) bool { return startsWith(member, path) }) {
			within.Insert(member.Copy())
		}
	}
	return within
}

// Children returns the paths of a set, or on the way to its members, that are one step below path.
func Children(set *fieldpath.Set, path fieldpath.Path) []fieldpath.Path {
	var children []fieldpath.Path
	for member := range set.All() {
		if len(member) > len(path) && startsWith(member, path) && !slices.ContainsFunc(children, member[:len(path)+1].Equals) {
			children = append(children, member[:len(path)+1].Copy())
		}
	}
	return children
}

func startsWith(path, prefix fieldpath.Path) bool {
	return len(path) >= len(prefix) && path[:len(prefix)].Equals(prefix)
}

// Beyond returns the topmost paths of a set that an object lacks. It never returns a path that leads to one of the
// spared ones, and looks below it instead.
func Beyond(set *fieldpath.Set, object map[string]any, spared ...fieldpath.Path) []fieldpath.Path {
	var found []fieldpath.Path
	for member := range set.All() {
		var value any = object
		for depth, step := range member {
			path := member[:depth+1]
			value = childOf(value, step)
			startsHere := func(other fieldpath.Path) bool { return startsWith(other, path) }
			if value != nil || slices.ContainsFunc(spared, startsHere) {
				continue
			}
			if !slices.ContainsFunc(found, path.Equals) {
				found = append(found, path.Copy())
			}
			break
		}
	}
	return found
}

// childOf returns nil if there is no such field or list item.
func childOf(value any, step fieldpath.PathElement) any {
	if step.FieldName != nil {
		fields, _ := value.(map[string]any)
		return fields[*step.FieldName]
	}
	items, _ := value.([]any)
	if i := slices.IndexFunc(items, func(item any) bool { return isItem(item, step) }); i >= 0 {
		return items[i]
	}
	return nil
}
