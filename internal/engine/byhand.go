package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// A command that changes a synced release suspends it first, or the sync would undo the change. If it cannot, it warns and
// goes on, since the change may be the fix for an outage.

const (
	// giveWayTime is how long an edit waits for a sync's run to stop. It outlasts the lock of a run that was killed. A run
	// that takes longer is following a hook, and writes none of the release's objects after that.
	giveWayTime = 20 * time.Second
	// liftTime is for lifting a suspension when the run's own context may have ended.
	liftTime = 5 * time.Second
)

// BeforeEdit suspends the synced ones among the releases whose objects a command is about to change without their locks.
// It asks changes, at most once, whether the command would change anything.
func BeforeEdit(
	ctx context.Context, cluster *kube.Cluster, owners []ownership.Owner, reason string, changes func() bool, warn func(string),
) {
	changes = sync.OnceValue(changes)
	for i, owner := range owners {
		if owner == (ownership.Owner{}) || slices.Contains(owners[:i], owner) {
			continue
		}
		standing, err := readStanding(ctx, cluster, owner)
		// Anyone can write a mark, so it may name a release that does not or cannot exist.
		isNoRelease := errors.Is(err, record.ErrNotFound) || errors.Is(err, kube.ErrInvalid)
		if isNoRelease || err == nil && (!standing.IsSynced || standing.IsSuspended()) || !changes() {
			continue
		}
		if err != nil {
			warn(unknownStanding(owner, err))
			continue
		}
		if !suspendFor(ctx, cluster, owner, reason, warn) {
			continue
		}
		timed, cancel := context.WithTimeout(ctx, giveWayTime)
		err = awaitRuns(timed, cluster, owner, func(string) {})
		cancel()
		if errors.Is(err, lease.ErrHeld) {
			warn(fmt.Sprintf("a run of %s is still under way, and may overwrite this change: %v", owner.Name, err))
		}
	}
}

func unknownStanding(owner ownership.Owner, err error) string {
	const format = "if a sync keeps release %s, it will undo this change; its state cannot be read: %s"
	return fmt.Sprintf(format, owner.Name, apierror.Message(err))
}

// suspendFor stores a suspension, and says how that went.
func suspendFor(ctx context.Context, cluster *kube.Cluster, owner ownership.Owner, reason string, warn func(string)) bool {
	state, err := storeSuspension(ctx, cluster, owner, reason, false)
	switch {
	case err != nil:
		warn(fmt.Sprintf("the sync of %s will undo this change, since it could not be suspended: %s", owner.Name, apierror.Message(err)))
	case state.Dropped == "":
		const format = "suspended the sync of %s, so that it does not undo this change; " +
			"to follow the source again, run 'landfall resume %[1]s -n %s'"
		warn(fmt.Sprintf(format, owner.Name, owner.Namespace))
	}
	return err == nil
}

func (r *run) warn(message string) { r.Warnf(manifest.ID{}, "%s", message) }

// suspendBeforeWrites has a command's first write suspend its release, and those that it takes objects from.
func (r *run) suspendBeforeWrites(ctx context.Context, p plan.Plan) {
	r.BeforeWrite = nil
	if r.in.Options.Sync != nil || r.changesNothing || r.in.Options.DryRun {
		return
	}
	others := slices.DeleteFunc(p.Owners(), func(owner ownership.Owner) bool { return owner == r.Owner })
	revision := p.Revision // The function must not keep the whole plan in memory.
	var once sync.Once
	r.BeforeWrite = func(ctx context.Context) {
		once.Do(func() {
			if revision != nil {
				r.suspendOwn(ctx, revision.Description)
			}
			BeforeEdit(ctx, r.Cluster, others, "apply --adopt", func() bool { return true }, r.warn)
		})
	}
	// A rollback has nothing to write if it stops a run in time, or comes between two tries. The sync must not go on then.
	if r.in.Target != nil && len(p.Errors) == 0 {
		r.BeforeWrite(ctx)
	}
}

// suspendOwn needs no request unless the release is synced, since the run has read the state under the lock.
func (r *run) suspendOwn(ctx context.Context, reason string) {
	standing, err := standingOf(r.Owner, r.in.History.Heads, r.in.History.State)
	switch {
	case err != nil:
		r.warn(unknownStanding(r.Owner, err))
	case standing.IsSynced && !standing.IsSuspended():
		suspendFor(ctx, r.Cluster, r.Owner, reason, r.warn)
	}
}

// askSyncToGiveWay is for a command that finds the release locked. A rollback must not have to wait for the timeout of the
// very rollout that it is meant to end.
func (r *run) askSyncToGiveWay(ctx context.Context) {
	if r.in.Options.Sync != nil || r.changesNothing {
		return
	}
	standing, err := readStanding(ctx, r.Cluster, r.Owner)
	if err != nil || !standing.IsSynced || standing.Suspension != nil {
		return
	}
	r.askedToGiveWay = true
	if _, err := storeSuspension(ctx, r.Cluster, r.Owner, reasonWaiting, false); err == nil {
		r.Infof(manifest.ID{}, "asking the sync of %s to give way", r.Owner.Name)
	}
}

// letSyncGoOn lifts the suspension of askSyncToGiveWay, unless a write has replaced it.
func (r *run) letSyncGoOn(ctx context.Context) {
	if !r.askedToGiveWay {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTime)
	defer cancel()
	_, err := syncstate.Update(ctx, r.Cluster, r.Owner.Namespace, r.Owner.Name, func(state *syncstate.State) {
		if state.Suspension != nil && state.Suspension.Reason == reasonWaiting {
			state.Suspension = nil
		}
	})
	if err != nil {
		r.Warnf(manifest.ID{}, "%s may still be suspended; 'landfall resume %[1]s -n %s' lifts that: %v", r.Owner.Name, r.Owner.Namespace, err)
	}
}
