package drift

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
)

// Added returns the topmost fields that editors manage and the manifest lacks. These are what --revert-edits removes.
// The editors are the entries of the live object's managedFields that [ownership.IsEdit] accepts.
func Added(wanted map[string]any, editors []metav1.ManagedFieldsEntry) []fieldpath.Path {
	fields := ownership.Fields(editors...)
	fields = fields.Difference(ownership.Within(fields, spared))
	// The maps that hold a spared field are spared too, so only single keys are taken from them.
	return ownership.Beyond(fields, wanted, spared...)
}

// MayHaveAdded is [Added] for a caller that has only an object's managedFields. What the release's manager has applied
// stands in for the manifest. If it reports false, no editor has added a field that is drift.
func MayHaveAdded(entries []metav1.ManagedFieldsEntry, manager string) bool {
	editors, _ := ownership.Partition(entries, ownership.IsEdit)
	if len(editors) == 0 {
		return false
	}
	ours := ownership.Applied(entries, manager)
	if ours == nil || slices.ContainsFunc(editors, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == clientSideApply }) {
		return true
	}
	fields, allowed := ownership.Fields(editors...), ownership.Fields(*ours).Union(ownership.Set(spared...))
	// The iterator of a set cannot be left early.
	found := false
	for path := range fields.Difference(ownership.Within(fields, spared)).All() {
		// An editor also manages the maps and items that it has made in order to hold a field.
		found = found || ownership.Within(allowed, []fieldpath.Path{path}).Empty()
	}
	return found
}
