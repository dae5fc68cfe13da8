package drift

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
)

// spared lists the fields at or below which an addition is not drift, because to remove it would do more than undo
// an edit. What the manifest itself sets there is compared like any other field.
var spared = slices.Concat(
	ownership.KeepPaths(), // The object would lose its protection from deletion.
	[]fieldpath.Path{
		ownership.Path("metadata", "finalizers"),      // A controller's clean-up would be skipped.
		ownership.Path("metadata", "ownerReferences"), // The object would be cut loose from its owners.
		ownership.Path("spec", "replicas"),            // The workload would be reset to one replica.
		ownership.Path("status"),                      // No apply writes it.
		// The pods would restart once more.
		ownership.Path("spec", "template", "metadata", "annotations", edit.RestartedAtAnnotation),
	},
)

// sparedNames holds the same paths in the form of [Field.Path].
var sparedNames = func() map[string]bool {
	names := map[string]bool{}
	for _, path := range spared {
		name := ""
		for _, step := range path {
			name = joinPath(name, *step.FieldName)
		}
		names[name] = true
	}
	return names
}()

var (
	lastAppliedName = joinPath("metadata.annotations", corev1.LastAppliedConfigAnnotation)
	restartedAtName = joinPath("spec.template.metadata.annotations", edit.RestartedAtAnnotation)
	managedByName   = joinPath("metadata.labels", "app.kubernetes.io/managed-by")
)

// isRestart reports whether a field is the mark of a restart, in place of an earlier one that the manifest holds. A file
// that was exported from a cluster often has one.
func isRestart(field Field) bool {
	return field.Path == restartedAtName && field.Wanted != nil && field.Live != nil
}

// isToolMark reports whether a field is another tool's note about the object, rather than a part of it.
// kubectl's last-applied annotation only repeats the object, and the fields that it changed are reported one by one.
// Helm sets the managed-by label on the objects of its releases, whatever the chart says.
func isToolMark(field Field, owner ownership.Owner) bool {
	return field.Path == lastAppliedName || field.Path == managedByName && owner.Helm && field.Live == "Helm"
}
