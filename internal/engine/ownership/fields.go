package ownership

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// IsLandfall reports whether an entry is that of a Landfall apply, with or without a release.
func IsLandfall(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" &&
		(entry.Manager == PlainManager || strings.HasPrefix(entry.Manager, PlainManager+"/"))
}

// Applied returns the entry of a manager's server-side applies, or nil.
func Applied(entries []metav1.ManagedFieldsEntry, manager string) *metav1.ManagedFieldsEntry {
	for i, entry := range entries {
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			return &entries[i]
		}
	}
	return nil
}

// Fingerprint changes whenever the manager applies a change, anyone changes or removes one of its fields, or the
// version changes. It is empty if the manager has applied nothing. It holds nothing of the fields' values.
func Fingerprint(entries []metav1.ManagedFieldsEntry, manager, version string) string {
	entry := Applied(entries, manager)
	if entry == nil || entry.FieldsV1 == nil || entry.Time == nil {
		return ""
	}
	// The order of keys differs between a whole custom resource and its bare metadata.
	var fields map[string]any
	if json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return ""
	}
	canonical, err := json.Marshal([]any{entry.APIVersion, entry.Time.Unix(), fields, version})
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:12])
}

// Path is the path through the named fields.
func Path(names ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i].FieldName = &names[i]
	}
	return path
}

// Fields returns all that the entries manage. An entry that cannot be read manages nothing.
func Fields(entries ...metav1.ManagedFieldsEntry) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		var set fieldpath.Set
		if entry.FieldsV1 != nil && set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil {
			all = all.Union(&set)
		}
	}
	return all
}

// WithStringData returns the entries of a Secret with each key of stringData counted under data. The server
// moves those keys only after it has noted their manager.
func WithStringData(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		fields := Fields(entry)
		keys := fields.WithPrefix(Path("stringData")[0])
		if keys.Empty() {
			continue
		}
		for key := range keys.All() {
			fields.Insert(append(Path("data"), key...))
		}
		entries[i] = WithFields(entry, fields.RecursiveDifference(Set(Path("stringData"))))
	}
	return entries
}

// WithFields returns a copy of an entry that manages other fields.
func WithFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	encoded, _ := fields.ToJSON() // A set that was read from JSON, or made from names, can be written as JSON.
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(encoded))
	return entry
}

// Partition separates the entries that matches accepts from the rest.
func Partition(
	entries []metav1.ManagedFieldsEntry, matches func(metav1.ManagedFieldsEntry) bool,
) (matched, rest []metav1.ManagedFieldsEntry) {
	for _, entry := range entries {
		if matches(entry) {
			matched = append(matched, entry)
		} else {
			rest = append(rest, entry)
		}
	}
	return matched, rest
}

// Merge returns one entry in which manager has applied all that the entries manage.
// client-go's csaupgrade does this only for client-side managers of one API version.
func Merge(entries []metav1.ManagedFieldsEntry, manager string) (metav1.ManagedFieldsEntry, error) {
	merged := entries[0]
	merged.Manager, merged.Operation = manager, metav1.ManagedFieldsOperationApply
	fields, err := Fields(entries...).ToJSON()
	merged.FieldsV1 = metav1.NewFieldsV1(string(fields))
	return merged, err
}

// SameManager reports whether two entries are those of one manager, doing the same thing.
func SameManager(a, b metav1.ManagedFieldsEntry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource
}

// Taken lists, by their former manager, the fields that manager took from others in one apply.
func Taken(before, after []metav1.ManagedFieldsEntry, manager string) map[string][]string {
	ours, taken := Applied(after, manager), map[string][]string{}
	if ours == nil {
		return taken
	}
	for _, entry := range before {
		if SameManager(entry, *ours) || entry.Subresource == "status" {
			continue
		}
		remaining, _ := Partition(after, func(other metav1.ManagedFieldsEntry) bool { return SameManager(entry, other) })
		if len(remaining) == 1 && entry.FieldsV1.Equal(*remaining[0].FieldsV1) {
			continue
		}
		lost := Fields(entry).Difference(Fields(remaining...)).Intersection(Fields(*ours))
		for path := range lost.Leaves().All() {
			taken[entry.Manager] = append(taken[entry.Manager], path.String())
		}
		slices.Sort(taken[entry.Manager])
	}
	return taken
}
