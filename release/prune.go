package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/mirror"
	"github.com/landfall-dev/landfall/internal/ownership"
	"github.com/landfall-dev/landfall/internal/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// leftover is an object that the release tracks and no longer wants.
type leftover struct {
	entry    record.Entry
	resource *kube.Resource
	live     *snapshot

	action    rollout.Action // empty if there was nothing to do or say
	message   string
	untracked bool
	// refused is set if the server would not let it be read or deleted.
	refused bool
	// claim is one that it owns, if it is a custom resource.
	claim manifest.ID
}

func (left *leftover) keep(format string, args ...any) {
	left.action, left.message = rollout.Kept, fmt.Sprintf(format, args...)
}

func (left *leftover) refuse(format string, args ...any) {
	left.keep(format, args...)
	left.refused = true
}

// findLeftovers looks up the live objects that the record has and the items lack.
func (r *run) findLeftovers(ctx context.Context) error {
	if r.ledger == nil || r.ledger.latest == nil {
		return nil
	}
	var (
		found []*leftover
		ids   []manifest.ID
	)
	for _, entry := range slices.Concat(r.ledger.latest.Objects, r.ledger.latest.Leftovers) {
		if it := r.byID[entry.ID]; it == nil {
			found, ids = append(found, &leftover{entry: entry}), append(ids, entry.ID)
		}
	}
	if err := each(ctx, r, found, r.lookAt); err != nil {
		return err
	}
	owners, err := r.claimOwners(ctx, ids...)
	if err != nil {
		return err
	}
	for _, left := range found {
		if left.live != nil {
			left.claim = owners[left.live.UID]
		}
	}
	r.leftovers = append(r.leftovers, found...)
	return nil
}

func (r *run) lookAt(ctx context.Context, left *leftover) (err error) {
	id := left.entry.ID
	left.resource, err = r.cluster.Resource(ctx, schema.GroupVersionKind{Group: id.Group, Kind: id.Kind})
	if err == nil {
		left.live, err = kube.Get[snapshot](ctx, left.resource, id.Namespace, id.Name)
	}
	switch {
	case errors.Is(err, kube.ErrUnknownKind):
		return r.confirmKindGone(ctx, left)
	case apierrors.IsNotFound(err):
		left.untracked = true
	case errors.Is(err, kube.ErrBrokenAPI), apierrors.IsForbidden(err), apierrors.IsServiceUnavailable(err):
		left.refuse("it cannot be read: %s", serverMessage(err))
	case err != nil:
		return err
	}
	return nil
}

// confirmKindGone stops tracking an object whose kind has gone. An API server that has just started
// lists no custom kinds for a moment, so discovery alone is not believed.
func (r *run) confirmKindGone(ctx context.Context, left *leftover) error {
	crds, err := r.cluster.Resource(ctx, crdKind.WithVersion(""))
	if err != nil {
		return err
	}
	all, err := kube.List[metav1.PartialObjectMetadata](ctx, crds, "", kube.Selector{})
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	left.untracked = !slices.ContainsFunc(all, func(crd *metav1.PartialObjectMetadata) bool { return mayDefine(crd.Name, left.entry.ID.GroupKind()) })
	if !left.untracked {
		left.refuse("the cluster does not serve its kind at the moment")
	}
	return nil
}

// prune removes the leftovers in the reverse of the order in which they were written.
func (r *run) prune(ctx context.Context, as rollout.Action) error {
	remove := func(ctx context.Context, left *leftover) error { return r.remove(ctx, left, as) }
	isCustom := func(left *leftover) bool { return health.IsCustom(left.entry.ID.GroupKind()) }
	var own *leftover
	for now := stageCount - 1; now >= 0; now-- {
		due := slices.DeleteFunc(slices.Clone(r.leftovers), func(left *leftover) bool {
			return stageOf(left.entry.ID.GroupKind()) != now || left.action != "" || left.untracked || r.byID[left.entry.ID] != nil
		})
		if now == stageFoundation {
			for _, left := range due {
				r.guard(left)
			}
			if err := r.guardContainers(ctx, due); err != nil {
				return err
			}
		}
		if i := slices.IndexFunc(due, func(left *leftover) bool { return r.isOwnNamespace(left.entry.ID) }); i >= 0 {
			own, due = due[i], slices.Delete(slices.Clone(due), i, i+1)
		}
		custom := slices.DeleteFunc(slices.Clone(due), func(left *leftover) bool { return !isCustom(left) })
		builtIn := slices.DeleteFunc(due, isCustom)
		if err := each(ctx, r, custom, remove); err != nil {
			return err
		}
		if len(builtIn) > 0 && !r.options.DryRun {
			r.awaitFinalizers(ctx, custom, as)
		}
		if err := each(ctx, r, builtIn, remove); err != nil {
			return err
		}
	}
	if own == nil {
		return nil
	}
	r.guardRecord(own)
	return remove(ctx, own)
}

// remove deletes a leftover if every guard allows it, and only as it was when they did.
func (r *run) remove(ctx context.Context, left *leftover, as rollout.Action) (err error) {
	id := left.entry.ID
	for range maxConflicts {
		err = nil
		if r.guard(left); left.action != "" || left.untracked {
			break
		}
		if r.options.DryRun || r.isOwnNamespace(id) { // it holds the record, so Delete sees to it last
			left.action = as
			break
		}
		err = r.write(ctx, func(ctx context.Context) error {
			r.wrote.Store(true)
			options := kube.DeleteOptions{UID: left.live.UID, ResourceVersion: left.live.ResourceVersion}
			// A deletion that is waited for ends when the pods are gone, and not just their owner.
			if r.deleting && !r.options.Policy.NoWait && mirror.OwnsPods(id.GroupKind()) {
				options.Propagation = metav1.DeletePropagationForeground
			}
			return kube.Delete[snapshot](ctx, left.resource, id.Namespace, id.Name, options)
		})
		if err == nil {
			left.action, left.untracked = as, true
		} else if apierrors.IsForbidden(err) || errors.Is(err, kube.ErrInvalid) {
			left.refuse("the server refused to delete it: %s", serverMessage(err))
			err = nil
		}
		if !apierrors.IsConflict(err) {
			break
		}
		if err := r.lookAt(ctx, left); err != nil {
			return err
		}
	}
	if left.action != "" {
		r.follower.Report(rollout.Event{Type: rollout.EventAction, Object: id, Action: left.action, Message: left.message})
	}
	return err
}

// guard keeps or lets go of a leftover that must not be deleted, as far as the object itself tells.
func (r *run) guard(left *leftover) {
	if left.action != "" || left.untracked {
		return
	}
	live, kind := left.live, left.entry.ID.GroupKind()
	owner := ownership.Of(live)
	switch {
	case slices.ContainsFunc(r.items, func(it *item) bool { return it.entry.UID == live.UID }):
		left.untracked = true // one object under two API groups
	case owner == (ownership.Owner{}) && left.entry.Adopted && left.entry.Since > r.ledger.baseline():
		left.untracked = true // its adoption was recorded and never happened, or has been undone
	case owner == (ownership.Owner{}):
		left.keep("it does not bear the release's mark, so it is no longer tracked")
		left.untracked = true
	case owner != r.owner:
		left.keep("it now belongs to %s, so it is no longer tracked", owner)
		left.untracked = true
	case left.entry.UID != "" && left.entry.UID != live.UID:
		left.keep("someone has replaced it with another of the same name")
	case metav1.GetControllerOf(live) != nil:
		left.keep("its controller is %s %s", metav1.GetControllerOf(live).Kind, metav1.GetControllerOf(live).Name)
	case ownership.IsKept(live):
		left.keep("it is marked %s", ownership.KeepMark(live))
	case r.wants(left.entry.ID):
		left.keep("the revision was meant to have it, but could not write it")
	case left.entry.Adopted && (r.undo != nil || left.entry.Since > r.ledger.baseline()):
		left.keep("it was there before the release")
	case holdsData(kind) && !r.mayDeleteData(left):
		left.keep("it holds data; --delete-data would delete it")
	case deletesClaims(kind == statefulSetKind, live) && !r.mayDeleteData(left):
		left.keep("its claims would go with it; --delete-data would delete it")
	case left.claim != (manifest.ID{}) && !r.mayDeleteData(left):
		left.keep("%s would go with it; --delete-data would delete it", left.claim.Short())
	}
}

// A rollback deletes only the data of the revisions that it undoes.
func (r *run) mayDeleteData(left *leftover) bool {
	return r.options.DeleteData && (r.undo == nil || left.entry.Since > r.undo.after)
}
