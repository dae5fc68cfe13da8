package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Any stands for every kind of a group and its subgroups, as in "*.example.com".
const Any = "*"

// Closest returns the entry for the kind itself, or else the one for [Any] kind of the longest part of its group.
func Closest[T any](entries map[schema.GroupKind]T, kind schema.GroupKind) (T, bool) {
	entry, found := entries[kind]
	for group := kind.Group; !found && group != ""; _, group, _ = strings.Cut(group, ".") {
		entry, found = entries[schema.GroupKind{Group: group, Kind: Any}]
	}
	return entry, found
}
