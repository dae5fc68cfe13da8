package release

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
)

// managers separates the live object's field managers that are ours, or are about to be, from the others.
func (r *run) managers(it *item) (ours, others []metav1.ManagedFieldsEntry) {
	return ownership.Partition(it.managedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == r.owner.Manager() && ownership.IsLandfall(entry) || it.takeover != nil && it.takeover(entry)
	})
}

func (r *run) overlay(it *item, live, desired *unstructured.Unstructured) map[string]any {
	ours, others := r.managers(it)
	return ownership.Overlay(live.Object, desired.Object, ownership.Fields(ours...), ownership.Fields(others...))
}

// takeOver makes the fields of an item's earlier managers ours. The apply after it removes those that the file lacks.
func (r *run) takeOver(ctx context.Context, it *item) error {
	if it.takeover == nil || it.live == nil {
		return nil
	}
	ours, others := r.managers(it)
	if slices.ContainsFunc(ours, it.takeover) {
		merged, err := ownership.Merge(ours, r.owner.Manager())
		if err != nil {
			return err
		}
		patch, err := metadataPatch(it.live, append(others, merged), nil)
		if err != nil {
			return err
		}
		live, err := kube.Patch[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, types.MergePatchType, patch, r.writeOptions(it, false))
		if err != nil {
			return err
		}
		it.live = live
	}
	it.takeover, it.seized = nil, nil
	return nil
}

// seize adds single fields of other managers to an item's takeover.
func (it *item) seize(fields *fieldpath.Set) {
	if it.seized != nil {
		fields = fields.Union(it.seized)
	}
	it.seized = fields
	if it.takeover == nil {
		it.takeover = isRemoval
	}
}

// retryPinned repeats a write that is pinned to the object as it was last read, for as long as that has moved on.
func (it *item) retryPinned(ctx context.Context, live *snapshot, write func(live *snapshot) (*snapshot, error)) (*snapshot, error) {
	for tries := 1; ; tries++ {
		result, err := write(live)
		if !apierrors.IsConflict(err) || tries == maxConflicts {
			return result, err
		}
		if live, err = kube.Get[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name); err != nil {
			return nil, err
		}
	}
}

// metadataPatch replaces an object's field managers and sets or removes annotations, unless the object has moved on.
func metadataPatch(live *snapshot, managers []metav1.ManagedFieldsEntry, annotations map[string]*string) ([]byte, error) {
	if len(managers) == 0 {
		managers = []metav1.ManagedFieldsEntry{{}} // the server reads an empty list as "leave them"
	}
	type metadata struct {
		ResourceVersion string                      `json:"resourceVersion"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields"`
		Annotations     map[string]*string          `json:"annotations,omitempty"`
	}
	return json.Marshal(map[string]metadata{"metadata": {live.ResourceVersion, managers, annotations}})
}

// rehearseTakeover is the dry run of an item whose takeover cannot be dry-run: until that is written, an apply keeps
// the earlier managers' fields, which shows too little in a diff and can clash with the file's (two probe handlers).
// It takes those fields out of the live object, lays the file over the rest, and has the server check that.
func (r *run) rehearseTakeover(ctx context.Context, it *item) (*snapshot, error) {
	body, err := r.body(it, false)
	if err != nil {
		return nil, err
	}
	desired, err := decode(body)
	if err != nil {
		return nil, err
	}
	object, err := it.live.content(it.gvk)
	if err != nil {
		return nil, err
	}
	object.Object = r.overlay(it, object, desired)
	object.SetUID(it.live.UID)
	patch, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	return r.replace(ctx, it, it.live, patch, true)
}

// replace updates an object by a JSON patch, which needs no more rights than an apply.
func (r *run) replace(ctx context.Context, it *item, current *snapshot, object []byte, dryRun bool) (*snapshot, error) {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		From  string          `json:"from,omitempty"`
		Value json.RawMessage `json:"value,omitempty"`
	}
	var wanted, live map[string]json.RawMessage
	if err := json.Unmarshal(object, &wanted); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(current.raw, &live); err != nil {
		return nil, err
	}
	var patch []operation
	for field := range live {
		if _, stays := wanted[field]; !stays && field != "status" {
			patch = append(patch, operation{Op: "remove", Path: "/" + field})
		}
	}
	for field, value := range wanted {
		patch = append(patch, operation{Op: "add", Path: "/" + field, Value: value})
	}
	// A dry run has nothing to lose if the object has moved on, but many kinds take no update without a
	// resourceVersion. So the server's own is set aside while the metadata is replaced.
	if dryRun {
		const version, aside = "/metadata/resourceVersion", "/resourceVersion"
		patch = slices.Concat([]operation{{Op: "move", From: version, Path: aside}}, patch, []operation{{Op: "move", From: aside, Path: version}})
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return kube.Patch[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, types.JSONPatchType, body, r.writeOptions(it, dryRun))
}
