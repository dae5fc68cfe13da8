package release

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/ownership"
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
	it.takeover = nil
	return nil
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
	return r.dryRunReplace(ctx, it, patch)
}

// dryRunReplace uses a JSON patch, which needs no more rights than an apply and no current resourceVersion.
func (r *run) dryRunReplace(ctx context.Context, it *item, object []byte) (*snapshot, error) {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value,omitempty"`
	}
	var wanted, live map[string]json.RawMessage
	if err := json.Unmarshal(object, &wanted); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(it.live.raw, &live); err != nil {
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
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return kube.Patch[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, types.JSONPatchType, body, r.writeOptions(it, true))
}
