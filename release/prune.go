package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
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
}

func (left *leftover) undecided() bool { return left.action == "" && !left.untracked }

func undecided(leftovers []*leftover) []*leftover {
	return slices.DeleteFunc(slices.Clone(leftovers), func(left *leftover) bool { return !left.undecided() })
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
	var found []*leftover
	for _, entry := range slices.Concat(r.ledger.latest.Objects, r.ledger.latest.Leftovers) {
		if r.byID[entry.ID] == nil {
			found = append(found, &leftover{entry: entry})
		}
	}
	if err := each(ctx, r, found, r.lookAt); err != nil {
		return err
	}
	r.leftovers = append(r.leftovers, found...)
	return nil
}

func (r *run) lookAt(ctx context.Context, left *leftover) (err error) {
	left.resource, left.live, err = getByID[snapshot](ctx, r.cluster, left.entry.ID)
	switch {
	case errors.Is(err, kube.ErrUnknownKind), isVersionUnserved(err):
		return r.confirmKindGone(ctx, left)
	case apierrors.IsNotFound(err):
		left.untracked = true
	case errors.Is(err, kube.ErrBrokenAPI), apierrors.IsForbidden(err), apierrors.IsServiceUnavailable(err):
		left.refuse("it cannot be read: %s", serverMessage(err))
		return nil
	case err != nil:
		return err
	default:
		if err := r.concealLive(left.entry.ID, left.live); err != nil {
			return err
		}
	}
	return r.learnJobEnd(ctx, &left.entry, left.live)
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

// prune removes the leftovers in the reverse of the order in which they were written. Before a verdict, one that
// pods still use is left undecided, for the prune after the verdict: those pods are about to be replaced.
func (r *run) prune(ctx context.Context, as rollout.Action, beforeVerdict bool) error {
	remove := func(ctx context.Context, left *leftover) error { return r.remove(ctx, left, as) }
	isCustom := func(left *leftover) bool { return health.IsCustom(left.entry.ID.GroupKind()) }
	open := slices.DeleteFunc(slices.Clone(r.leftovers), func(left *leftover) bool { return !left.undecided() || r.byID[left.entry.ID] != nil })
	for _, left := range open {
		r.guard(left)
	}
	keep := func(losses map[*leftover]loss) {
		for left, loss := range losses {
			if loss.inUse && beforeVerdict {
				open = slices.DeleteFunc(open, func(other *leftover) bool { return other == left })
			} else {
				left.keep("%s", loss)
			}
		}
	}
	losses, err := r.findLosses(ctx, undecided(open), false)
	if err != nil {
		return err
	}
	keep(losses)
	var own *leftover
	for now := stageCount - 1; now >= 0; now-- {
		// By this stage it is known which workloads stay, and so whose pods count.
		if now == stageWorkloads-1 {
			if losses, err = r.findInUse(ctx, undecided(open)); err != nil {
				return err
			}
			keep(losses)
		}
		due := slices.DeleteFunc(slices.Clone(open), func(left *leftover) bool { return stageOf(left.entry.ID.GroupKind()) != now })
		if now == stageFoundation {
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
		if r.guard(left); !left.undecided() {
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
