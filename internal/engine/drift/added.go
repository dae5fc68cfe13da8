package drift

import (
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
