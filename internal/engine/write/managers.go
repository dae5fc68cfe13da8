package write

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
)

// restoreManager writes the patches that give an object away. It is not the release's own, which must be left with nothing.
const restoreManager = "landfall-restore"

func (t *Task) isOurs(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == t.Manager }

// takeOver makes the fields of the object's earlier managers ours. The apply after it removes those that the file lacks.
func (w *Writer) takeOver(ctx context.Context, t *Task) error {
	if !t.Takeover.IsNeeded() || t.Live == nil {
		return nil
	}
	ours, others := t.Managers()
	if slices.ContainsFunc(ours, t.TakesOver) {
		merged, err := ownership.Merge(ours, t.Manager)
		if err != nil {
			return err
		}
		patch, err := metadataPatch(t.Live, append(others, merged), marks{})
		if err != nil {
			return err
		}
		live, err := t.patch(ctx, types.MergePatchType, patch, w.options(t, false))
		if err != nil {
			return err
		}
		t.Live = live
	}
	t.Takeover = plan.Takeover{}
	return nil
}

// dryRunTakeover is the dry run of a write that needs a takeover. Until the takeover is written, an apply keeps the
// earlier managers' fields. That shows too little in a diff, and can clash with the file's, as two probe handlers do.
// So this takes those fields out of the live object, lays the file over the rest, and has the server check that.
func (w *Writer) dryRunTakeover(ctx context.Context, t *Task) (*plan.Live, error) {
	body, err := w.body(t, false)
	if err != nil {
		return nil, err
	}
	wanted, err := plan.Decode(body)
	if err != nil {
		return nil, err
	}
	object, err := t.Live.Content(t.GVK)
	if err != nil {
		return nil, err
	}
	object.Object = t.Overlay(object, wanted)
	object.SetUID(t.Live.UID)
	text, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	return w.replace(ctx, t, t.Live, text, true)
}

// handBack takes the release's mark and field manager off a restored object, and gives it back its earlier ones.
func (w *Writer) handBack(ctx context.Context, t *Task, live *plan.Live) (*plan.Live, error) {
	var before plan.Live
	if err := before.UnmarshalJSON(t.Restores); err != nil {
		return nil, err
	}
	annotations := map[string]*string{ownership.MarkAnnotation: nil}
	if mark, ok := before.Annotations[ownership.MarkAnnotation]; ok && mark != w.Owner.Mark() {
		annotations[ownership.MarkAnnotation] = &mark
	}
	earlier := slices.DeleteFunc(before.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return t.isOurs(entry) || entry.Subresource != ""
	})
	isReplaced := func(entry metav1.ManagedFieldsEntry) bool {
		isSame := func(other metav1.ManagedFieldsEntry) bool { return ownership.SameManager(entry, other) }
		return t.isOurs(entry) || slices.ContainsFunc(earlier, isSame)
	}
	result, err := t.retryOnConflict(ctx, live, func(live *plan.Live) (result *plan.Live, err error) {
		_, later := ownership.Partition(live.ManagedFields, isReplaced)
		patch, err := metadataPatch(live, slices.Concat(earlier, later), marks{Annotations: annotations})
		if err != nil {
			return nil, err
		}
		err = w.WriteObject(ctx, func(ctx context.Context) (err error) {
			result, err = t.patchForMetadata(ctx, types.MergePatchType, patch, kube.WriteOptions{FieldManager: restoreManager})
			return err
		})
		return result, err
	})
	t.HandedBack = err == nil
	return result, err
}

// PutBack restores an adopted object in place. It neither removes other managers' fields nor recreates the object.
func (w *Writer) PutBack(ctx context.Context, t *Task) error {
	result, err := w.apply(ctx, t)
	if err == nil {
		_, err = w.handBack(ctx, t, result)
	}
	return err
}
