package release

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// addRestorations adds an item for each leftover that was adopted after the given revision, to put it back as it was.
func (r *run) addRestorations(after int) error {
	for _, left := range r.leftovers {
		if !left.entry.Adopted || left.entry.Since <= after || left.entry.Before == nil || left.action != "" {
			continue
		}
		// With no UID on record, a run was killed as it recreated the object. Otherwise a missing one was deleted by others.
		gone := left.live == nil || left.live.DeletionTimestamp != nil
		if left.resource == nil || gone && left.entry.UID != "" || !gone && !r.hasTouched(left.live) {
			continue
		}
		// To put back a Job that was replaced would run it again.
		if left.entry.ID.GroupKind() == jobKind && (gone || string(left.live.UID) != gjson.GetBytes(left.entry.Before, "metadata.uid").Str) {
			continue
		}
		it, err := r.restoration(left)
		if err != nil {
			return err
		}
		left.untracked = false
		r.items, r.byID[it.id] = append(r.items, it), it
	}
	return nil
}

func (r *run) hasTouched(live *snapshot) bool {
	return ownership.Marked(live) == r.owner || ownership.Applied(live.ManagedFields, r.owner.Manager()) != nil
}

// restoration applies the whole earlier object as ours, which undoes our changes and removes our additions.
// Our field manager stays on it until handBack, so that a run after a crash knows to finish the job.
func (r *run) restoration(left *leftover) (*item, error) {
	before, err := decode(left.entry.Before)
	if err != nil {
		return nil, err
	}
	r.follower.Conceal(before)
	object := manifest.Object{Unstructured: before}
	if left.live == nil || left.live.UID != before.GetUID() {
		object = object.Clean()
	}
	object.SetUID("")
	object.SetManagedFields(nil)
	if ownership.Marked(object) == (ownership.Owner{}) {
		if err := r.mark(object.Unstructured); err != nil {
			return nil, err
		}
	}
	it := &item{source: object, id: left.entry.ID, gvk: object.GroupVersionKind(), restores: left, action: rollout.Configured}
	it.entry = record.Entry{ID: it.id, APIVersion: object.GetAPIVersion()}
	if it.entry.Manifest, err = json.Marshal(object.Object); err != nil {
		return nil, err
	}
	it.noteRepeats(object.Unstructured)
	served := r.cluster.Resources()
	if i := slices.IndexFunc(served, func(resource *kube.Resource) bool { return resource.GroupVersionKind == it.gvk }); i >= 0 {
		it.resource = served[i]
	}
	it.stage = it.firstStage()
	return it, nil
}

// handBack takes the release's mark and field manager off a restored object, and gives it back its earlier ones.
func (r *run) handBack(ctx context.Context, it *item, live *snapshot) (*snapshot, error) {
	var before snapshot
	if err := before.UnmarshalJSON(it.restores.entry.Before); err != nil {
		return nil, err
	}
	var mark *string
	if earlier, ok := before.Annotations[ownership.MarkAnnotation]; ok && earlier != r.owner.Mark() {
		mark = &earlier
	}
	isOurs := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == r.owner.Manager() }
	_, earlier := ownership.Partition(before.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return isOurs(entry) || entry.Subresource != "" })
	result, err := it.retryPinned(ctx, live, func(live *snapshot) (*snapshot, error) {
		_, later := ownership.Partition(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return isOurs(entry) || slices.ContainsFunc(earlier, func(other metav1.ManagedFieldsEntry) bool { return ownership.SameManager(entry, other) })
		})
		patch, err := metadataPatch(live, slices.Concat(earlier, later), map[string]*string{ownership.MarkAnnotation: mark})
		if err != nil {
			return nil, err
		}
		var result *snapshot
		err = r.write(ctx, func(ctx context.Context) (err error) {
			result, err = patchMetadata(ctx, it, types.MergePatchType, patch, kube.WriteOptions{FieldManager: "landfall-restore"})
			return err
		})
		return result, err
	})
	it.restores.untracked = err == nil
	return result, err
}

// restoreAbandoned puts back what a failed revision adopted and the input has since dropped: no good revision
// ever had it, so it is not the release's to delete.
func (r *run) restoreAbandoned(ctx context.Context) error {
	first := len(r.items)
	if err := r.addRestorations(r.ledger.baseline()); err != nil {
		return err
	}
	added := slices.DeleteFunc(slices.Clone(r.items[first:]), func(it *item) bool { return it.resource == nil })
	if len(added) == 0 {
		return nil
	}
	if err := r.plan(ctx, added); err != nil {
		return err
	}
	return each(ctx, r, added, func(ctx context.Context, it *item) error {
		err := r.putBack(ctx, it)
		if it.step = settled; err != nil && isAboutTheObject(err) {
			it.action, it.note = rollout.Kept, "it was there before the release, and cannot be put back: "+serverMessage(err)
			return nil
		}
		return err
	})
}

func (r *run) putBack(ctx context.Context, it *item) error {
	if r.options.DryRun {
		return r.check(ctx, it)
	}
	result, err := r.apply(ctx, it)
	if err == nil {
		_, err = r.handBack(ctx, it, result)
	}
	return err
}
