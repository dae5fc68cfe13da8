package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/plan"
)

// impossibleVersion is that of an empty etcd, so no object has it. An apply that creates an object ignores the version.
// So with this one it creates the object, or conflicts with one that someone has created meanwhile.
const impossibleVersion = "1"

// PutConfirmed is [Writer.Put] for a write that nobody asked for just now. It calls confirm after each read of the live
// object, and writes only that very version. So it never overwrites a change that confirm has not had the chance to see.
func (w *Writer) PutConfirmed(ctx context.Context, t *Task, confirm func(context.Context) error) error {
	for tries := 1; ; tries++ {
		if err := confirm(ctx); err != nil {
			return err
		}
		err := w.WriteObject(ctx, func(ctx context.Context) error { return w.applyPinned(ctx, t) })
		if !apierrors.IsConflict(err) || tries == MaxConflicts {
			return err
		}
		if err := w.refresh(ctx, t); err != nil {
			return err
		}
	}
}

func (w *Writer) applyPinned(ctx context.Context, t *Task) error {
	err := w.takeOver(ctx, t)
	if err != nil {
		return err
	}
	pinned := *t
	pinned.Manifest, err = plan.Edited(t.Manifest, func(object *unstructured.Unstructured) error {
		switch {
		case t.Live != nil:
			// The UID makes the server refuse to create the object, if it was deleted meanwhile.
			object.SetUID(t.Live.UID)
			object.SetResourceVersion(t.Live.ResourceVersion)
		case !t.HasRepeats: // An object with repeats is made by a create, which takes no version.
			object.SetResourceVersion(impossibleVersion)
		}
		return nil
	})
	if err != nil {
		return err
	}
	result, err := w.send(ctx, &pinned, false)
	if err != nil {
		return err
	}
	t.Live, t.UID, t.Fields = result, result.UID, t.Fingerprint(result, t.Manager)
	t.Status = plan.Done
	return nil
}
