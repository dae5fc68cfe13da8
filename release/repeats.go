package release

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
)

func (it *item) noteRepeats(desired *unstructured.Unstructured) {
	it.hasRepeats = len(podspec.Repeats(it.id.GroupKind(), desired.Object)) > 0
}

// hasFixedPods reports whether the kind's pod spec cannot change.
func (it *item) hasFixedPods() bool { return it.is(jobKind) || it.is(podKind) }

// sendWithRepeats stands in for a server-side apply, which refuses a list that repeats a key, where the repeat
// matters: two names for one port, or PATH=$(PATH):/bin after an earlier PATH. The server works out the apply without
// the repeats, they are put back into its answer, and that is written as a plain update.
func (r *run) sendWithRepeats(ctx context.Context, it *item, body []byte, dryRun bool) (*snapshot, error) {
	file, err := decode(body)
	if err != nil {
		return nil, err
	}
	if it.hasFixedPods() && it.live != nil {
		return r.updateFixedPods(ctx, it, file, dryRun)
	}
	unique, err := edited(body, func(u *unstructured.Unstructured) error {
		podspec.DropRepeats(it.id.GroupKind(), u.Object)
		return nil
	})
	if err != nil {
		return nil, err
	}
	applied, err := kube.Patch[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, types.ApplyYAMLPatchType, unique, r.writeOptions(it, true))
	if err != nil {
		return nil, err
	}
	var result *snapshot
	if applied.ResourceVersion == "" { // There is no such object yet.
		result, err = r.create(ctx, it, body, dryRun)
	} else {
		result, err = r.updateWithRepeats(ctx, it, applied, file, dryRun)
	}
	if err != nil || dryRun {
		return result, err
	}
	return r.recordAsApplied(ctx, it, result, applied)
}

// updateFixedPods works the apply out itself, since the server would refuse even a dry run without the repeats.
func (r *run) updateFixedPods(ctx context.Context, it *item, file *unstructured.Unstructured, dryRun bool) (*snapshot, error) {
	object, err := edited(it.live.raw, func(live *unstructured.Unstructured) error {
		live.Object = r.overlay(it, live, file)
		return nil
	})
	if err != nil {
		return nil, err
	}
	result, err := r.updateWithRepeats(ctx, it, &snapshot{raw: object}, file, dryRun)
	if err != nil || dryRun {
		return result, err
	}
	return r.recordAsApplied(ctx, it, result, result)
}

func (r *run) create(ctx context.Context, it *item, body []byte, dryRun bool) (*snapshot, error) {
	created, err := kube.Create(ctx, it.resource, new(json.RawMessage(body)), r.writeOptions(it, dryRun))
	if err != nil {
		return nil, err
	}
	result := &snapshot{}
	return result, result.UnmarshalJSON(*created)
}

func (r *run) updateWithRepeats(ctx context.Context, it *item, applied *snapshot, file *unstructured.Unstructured, dryRun bool) (*snapshot, error) {
	object, err := edited(applied.raw, func(u *unstructured.Unstructured) error {
		podspec.RestoreRepeats(it.id.GroupKind(), u.Object, file.Object)
		delete(u.Object, "status")
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r.replace(ctx, it, applied, object, dryRun)
}

// recordAsApplied leaves the field managers as the apply would have, so that the next one removes what the file drops.
func (r *run) recordAsApplied(ctx context.Context, it *item, live, applied *snapshot) (*snapshot, error) {
	isOurs := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == r.owner.Manager() }
	ours, _ := ownership.Partition(applied.ManagedFields, isOurs)
	if len(ours) == 0 {
		return live, nil
	}
	merged, err := ownership.Merge(ours, r.owner.Manager())
	if err != nil {
		return nil, err
	}
	return it.retryPinned(ctx, live, func(live *snapshot) (*snapshot, error) {
		_, others := ownership.Partition(live.ManagedFields, isOurs)
		patch, err := metadataPatch(live, append(others, merged), nil)
		if err != nil {
			return nil, err
		}
		return kube.Patch[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, types.MergePatchType, patch, r.writeOptions(it, false))
	})
}
