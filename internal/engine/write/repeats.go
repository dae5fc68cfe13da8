package write

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// sendWithRepeats stands in for a server-side apply, which refuses a list that repeats a key. Some repeats matter:
// two names for one port, or PATH=$(PATH):/bin after an earlier PATH. So the server works out the apply without the
// repeats, they are put back into its answer, and that is written as a plain update.
func (w *Writer) sendWithRepeats(ctx context.Context, t *Task, body []byte, dryRun bool) (*plan.Live, error) {
	file, err := plan.Decode(body)
	if err != nil {
		return nil, err
	}
	if t.HasFixedPods() && t.Live != nil {
		return w.updateFixedPods(ctx, t, file, dryRun)
	}
	unique, err := plan.Edited(body, func(object *unstructured.Unstructured) error {
		podspec.DropRepeats(t.ID.GroupKind(), object.Object)
		return nil
	})
	if err != nil {
		return nil, err
	}
	applied, err := t.patch(ctx, types.ApplyYAMLPatchType, unique, w.options(t, true))
	if err != nil {
		return nil, err
	}
	var result *plan.Live
	if applied.ResourceVersion == "" { // There is no such object yet.
		result, err = w.create(ctx, t, body, dryRun)
	} else {
		result, err = w.updateWithRepeats(ctx, t, applied, file, dryRun)
	}
	if err != nil || dryRun {
		return result, err
	}
	return w.recordAsApplied(ctx, t, result, applied)
}

// updateFixedPods works the apply out itself. The pod spec of a Job or Pod cannot change, so the server would refuse
// even a dry run without the repeats.
func (w *Writer) updateFixedPods(ctx context.Context, t *Task, file *unstructured.Unstructured, dryRun bool) (*plan.Live, error) {
	object, err := plan.Edited(t.Live.Raw, func(live *unstructured.Unstructured) error {
		live.Object = t.Overlay(live, file)
		return nil
	})
	if err != nil {
		return nil, err
	}
	result, err := w.updateWithRepeats(ctx, t, &plan.Live{Raw: object}, file, dryRun)
	if err != nil || dryRun {
		return result, err
	}
	return w.recordAsApplied(ctx, t, result, result)
}

func (w *Writer) updateWithRepeats(
	ctx context.Context, t *Task, applied *plan.Live, file *unstructured.Unstructured, dryRun bool,
) (*plan.Live, error) {
	object, err := plan.Edited(applied.Raw, func(object *unstructured.Unstructured) error {
		podspec.RestoreRepeats(t.ID.GroupKind(), object.Object, file.Object)
		delete(object.Object, "status")
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w.replace(ctx, t, applied, object, dryRun)
}

// recordAsApplied leaves the field managers as the apply would have, so that the next one removes what the file drops.
func (w *Writer) recordAsApplied(ctx context.Context, t *Task, live, applied *plan.Live) (*plan.Live, error) {
	ours, _ := ownership.Partition(applied.ManagedFields, t.isOurs)
	if len(ours) == 0 {
		return live, nil
	}
	merged, err := ownership.Merge(ours, t.Manager)
	if err != nil {
		return nil, err
	}
	return t.retryOnConflict(ctx, live, func(live *plan.Live) (*plan.Live, error) {
		_, others := ownership.Partition(live.ManagedFields, t.isOurs)
		patch, err := metadataPatch(live, append(others, merged), marks{})
		if err != nil {
			return nil, err
		}
		return t.patch(ctx, types.MergePatchType, patch, w.options(t, false))
	})
}
