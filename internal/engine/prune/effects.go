package prune

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// finalizerTime is how long a prune waits for an operator to finalize its resources, or for a wave to go.
const finalizerTime = 90 * time.Second

// effects is all that differs between a prune and its prediction.
type effects interface {
	delete(ctx context.Context, left *Leftover) error
	disown(ctx context.Context, left *Leftover) error
	// awaitGone gives those of the leftovers that were deleted a bounded time to go.
	awaitGone(ctx context.Context, leftovers []*Leftover)
	// outlastsRollout reports whether a running pod is still there once the rollout has ended.
	outlastsRollout(pod observe.Pod) bool
}

// realEffects are those of a real prune. It comes after the rollout, so every running pod has outlasted that.
type realEffects struct {
	pruner *Pruner
	step   plan.Prune
}

func (realEffects) outlastsRollout(observe.Pod) bool { return true }

func (e realEffects) delete(ctx context.Context, left *Leftover) error {
	options := kube.DeleteOptions{UID: left.live().UID, ResourceVersion: left.live().ResourceVersion}
	if e.step.Foreground && kinds.OwnsPods(left.ID.GroupKind()) {
		options.Propagation = metav1.DeletePropagationForeground
	}
	err := e.pruner.WriteObject(ctx, func(ctx context.Context) error {
		return kube.Delete[plan.Live](ctx, left.Lookup.Resource, left.ID.Namespace, left.ID.Name, options)
	})
	left.Untracked = err == nil
	return err
}

// disown forgives a refusal. The object is kept either way, and a mark that stays only asks the next release for --adopt.
func (e realEffects) disown(ctx context.Context, left *Leftover) error {
	writer := write.Writer{Session: e.pruner.Session}
	if err := writer.Disown(ctx, left.ID, left.Lookup, false); !apierror.IsRefusal(err) {
		return err
	}
	return nil
}

func (e realEffects) awaitGone(ctx context.Context, leftovers []*Leftover) {
	limit := finalizerTime
	if deadline, bounded := ctx.Deadline(); bounded {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	held := filter.Keep(leftovers, func(left *Leftover) bool { return left.Action == e.step.Action })
	err := session.Each(ctx, e.pruner.Session, held, func(ctx context.Context, left *Leftover) error {
		if left.hasFinalizers() {
			e.pruner.Infof(left.ID, "waiting up to %s for its finalizers", limit.Round(time.Second))
		}
		return observe.AwaitGone(ctx, left.Lookup.Resource, left.ID, left.live())
	})
	if err != nil {
		e.pruner.Warnf(manifest.ID{}, "%v", err)
	}
}

// noEffects are those of a dry run, which has to predict which of the running pods would outlast the rollout.
type noEffects struct{ pruner *Pruner }

func (e noEffects) outlastsRollout(pod observe.Pod) bool {
	return !e.pruner.tasks.WorkloadOf(pod).Replaces(pod.Pod)
}

func (noEffects) delete(context.Context, *Leftover) error { return nil }
func (noEffects) disown(context.Context, *Leftover) error { return nil }
func (noEffects) awaitGone(context.Context, []*Leftover)  {}
