package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/plan"
)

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
	if t.Live != nil {
		pinned.Manifest, err = plan.Edited(t.Manifest, func(object *unstructured.Unstructured) error {
			// The UID makes the server refuse to create the object, if it was deleted meanwhile.
			object.SetUID(t.Live.UID)
			object.SetResourceVersion(t.Live.ResourceVersion)
			return nil
		})
		if err != nil {
			return err
		}
	}
	result, err := w.send(ctx, &pinned, false)
	if err != nil {
		return err
	}
	t.Live, t.UID, t.Fields = result, result.UID, t.Fingerprint(result, t.Manager)
	t.Status = plan.Done
	return nil
}
