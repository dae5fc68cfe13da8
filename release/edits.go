package release

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
)

// To remove these would do more than undo an edit: it would unprotect the object, cut it loose from its owners,
// restart its pods, or reset it to one replica.
var neverReverted = slices.Concat(ownership.KeepPaths(), []fieldpath.Path{
	ownership.Path("metadata", "finalizers"),
	ownership.Path("metadata", "ownerReferences"),
	ownership.Path("spec", "template", "metadata", "annotations", edit.RestartedAtAnnotation),
	ownership.Path("status"),
	replicasPath,
})

// findEdits returns the topmost fields that kubectl or Landfall's edit commands added to an item, and their managers.
func (r *run) findEdits(it *item) (added []fieldpath.Path, editors []metav1.ManagedFieldsEntry) {
	if !r.options.RevertEdits || r.undo != nil || it.restores != nil || it.live == nil {
		return nil, nil
	}
	editors, _ = ownership.Partition(it.liveManagers(), ownership.IsEdit)
	if len(editors) == 0 {
		return nil, nil
	}
	desired, err := decode(it.entry.Manifest)
	if err != nil {
		return nil, nil // This run encoded it, so it decodes.
	}
	fields := ownership.Fields(editors...)
	fields = fields.Difference(ownership.Within(fields, neverReverted))
	// The maps that hold a spared field are spared too, so only single keys are taken from them.
	return ownership.Beyond(fields, desired.Object, neverReverted...), editors
}

// revertEdits marks those fields for removal.
func (r *run) revertEdits(it *item) {
	added, editors := r.findEdits(it)
	if len(added) == 0 {
		return
	}
	fields := ownership.Within(ownership.Fields(editors...), added)
	it.seize(fields)
	// Others may have entries in the same list or map, and those stay, so the warning names the entries.
	var named []fieldpath.Path
	for _, path := range added {
		if entries := ownership.Children(fields, path); len(entries) > 0 && path[len(path)-1].FieldName != nil {
			named = append(named, entries...)
		} else {
			named = append(named, path)
		}
	}
	r.warnOfRemoval(it, editors, named, "removing %s, which %q added")
}
