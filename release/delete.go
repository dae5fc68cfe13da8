package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Delete removes the objects of the release options.Name, with the guards of a prune, waits until they are gone,
// and then removes its record. If objects were kept, a last revision goes on tracking them.
// A release that does not exist is no error.
func Delete(ctx context.Context, cluster *kube.Cluster, options Options) (*rollout.Result, error) {
	if err := checkName(options.Name); err != nil {
		return nil, err
	}
	r, err := newRun(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.deleting = true
	result, err := r.deleteRelease(ctx)
	if errors.Is(err, ErrNotFound) {
		r.warn(manifest.ID{}, "%v", err)
		return r.compose(&rollout.Result{Verdict: rollout.Healthy}), nil
	}
	return result, r.redacted(err)
}

func (r *run) deleteRelease(ctx context.Context) (*rollout.Result, error) {
	if err := r.openRelease(ctx); err != nil {
		return nil, err
	}
	timed, cancel := r.timed(ctx)
	defer cancel()
	if err := r.dropLeftovers(timed, rollout.Deleted); err != nil || r.options.DryRun {
		return r.compose(r.follower.Snapshot()), err
	}
	// Until all is gone the record stays as it is, so that the deletion can be run again.
	gone, err := r.awaitDeleted(ctx, func(id manifest.ID) bool { return !r.isOwnNamespace(id) })
	if err != nil || gone.Verdict == rollout.Timeout || gone.Verdict == rollout.Failed {
		return r.compose(gone), err
	}
	if own := r.ownNamespaceToDelete(); own != nil {
		if err := r.deleteOwnNamespace(timed, own); err != nil {
			return r.compose(gone), err
		}
		gone, err = r.awaitDeleted(ctx, func(manifest.ID) bool { return true })
	} else {
		err = r.forget(timed)
	}
	result := r.compose(gone)
	for _, left := range r.leftovers {
		if left.refused {
			result.Verdict = rollout.Failed
			result.Problems = append(result.Problems, health.Problem{Object: left.entry.ID, Severity: health.SeverityError, Reason: "NotDeleted", Message: r.follower.Redact(left.message)})
		}
	}
	return result, err
}

func (r *run) awaitDeleted(ctx context.Context, include func(manifest.ID) bool) (*rollout.Result, error) {
	var ids []manifest.ID
	options := rollout.WaitOptions{For: rollout.ForDeleted, UIDs: map[manifest.ID]types.UID{}, Policy: r.options.Policy, Progress: r.follower.Report}
	options.Policy.Timeout = max(time.Second, time.Until(r.follower.Deadline()))
	for _, left := range r.leftovers {
		if id := left.entry.ID; left.action == rollout.Deleted && include(id) {
			ids, options.UIDs[id] = append(ids, id), left.live.UID
		}
	}
	result, err := rollout.Wait(ctx, r.cluster, ids, options)
	if result == nil {
		return r.follower.Snapshot(), err
	}
	for i, object := range result.Objects {
		if object.Health == health.Healthy {
			result.Objects[i].Health = health.Missing
		}
	}
	return result, err
}

func (r *run) ownNamespaceToDelete() *leftover {
	if i := slices.IndexFunc(r.leftovers, func(left *leftover) bool { return left.action == rollout.Deleted && r.isOwnNamespace(left.entry.ID) }); i >= 0 {
		return r.leftovers[i]
	}
	return nil
}

// deleteOwnNamespace takes the record and the lock with it. The values in other namespaces go first,
// while the record still leads to them.
func (r *run) deleteOwnNamespace(ctx context.Context, own *leftover) error {
	if err := r.forget(ctx); err != nil {
		return err
	}
	return r.write(ctx, func(ctx context.Context) error {
		return kube.Delete[snapshot](ctx, own.resource, "", own.entry.ID.Name, kube.DeleteOptions{UID: own.live.UID})
	})
}

// forget removes the release's revisions, and leaves one in their place if anything is still tracked.
func (r *run) forget(ctx context.Context) error {
	var keep []record.Head
	if _, tracked := r.inventory(); len(tracked) > 0 {
		if err := r.save(ctx, record.Removed); err != nil {
			return err
		}
		keep = append(keep, r.ledger.draft.Head)
	}
	if err := r.write(ctx, func(ctx context.Context) error { return record.Trim(ctx, r.cluster, keep, r.ledger.heads) }); err != nil {
		return fmt.Errorf("remove the record of %s: %w", r.owner.Name, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}
