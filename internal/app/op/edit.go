package op

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Edit is what the requests that change one object have in common.
type Edit struct {
	Object manifest.ID
	ChangeOptions
	// Checkpoints may be nil.
	Checkpoints CheckpointStore
}

// run calls one of the library's edit functions with the options, and with the checkpoint of an earlier attempt.
func (e Edit) run(
	ctx context.Context, cluster *kube.Cluster, progress Progress, command string, call engine.Edit,
) (*rollout.Result, error) {
	options, err := e.library(savingFailure(e.Checkpoints, progress))
	if err != nil {
		return nil, err
	}
	// To add pods does not make a canary that is under way wrong, so a scale leaves it alone.
	var ends []manifest.ID
	if command != "scale" {
		ends = []manifest.ID{e.Object}
	}
	return byHand{
		endsCanaries: ends,
		reason:       command + " " + e.Object.Short(),
		owners:       func(ctx context.Context) []ownership.Owner { return ownersOf(ctx, cluster, e.Object) },
		preview: func(ctx context.Context) (*rollout.Result, error) {
			return call(ctx, rollout.Options{Policy: options.Policy, RollbackOnFailure: options.RollbackOnFailure, DryRun: true})
		},
		change: func(ctx context.Context) (*rollout.Result, error) {
			// A rollback needs the checkpoint, and it also tells which job made a change that the feed has seen.
			ctx = withEditCheckpoint(ctx, e.Checkpoints)
			// An attempt that has begun to roll back is past its canary.
			if len(e.Canary) == 0 || e.Checkpoints != nil && e.Checkpoints.Load().Failure != nil {
				return call(ctx, options)
			}
			return engine.EditAfterCanary(ctx, cluster, e.Object, call, plan.Options{
				Policy: options.Policy, RollbackOnFailure: options.RollbackOnFailure, DryRun: options.DryRun, Progress: options.Progress,
				Canary: e.Canary, AnnounceCanary: savingCanary(e.Checkpoints),
			})
		},
	}.run(ctx, cluster, e.RunOptions, progress)
}

// SetImage changes a workload's images.
type SetImage struct {
	Edit
	Images []rollout.Image
}

// Run calls [rollout.SetImage].
func (r SetImage) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	return r.run(ctx, cluster, progress, "set image", func(ctx context.Context, options rollout.Options) (*rollout.Result, error) {
		return rollout.SetImage(ctx, cluster, r.Object, r.Images, options)
	})
}

// Restart replaces a workload's pods.
type Restart struct {
	Edit
	// At is the time that is written into the pod template, or zero for now. A second attempt with the same time
	// changes nothing, and so restarts no pod twice.
	At time.Time
}

// Run calls [rollout.Restart].
func (r Restart) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	return r.run(ctx, cluster, progress, "restart", func(ctx context.Context, options rollout.Options) (*rollout.Result, error) {
		return rollout.Restart(ctx, cluster, r.Object, r.At, options)
	})
}

// Scale sets the number of an object's replicas.
type Scale struct {
	Edit
	Replicas int32
}

// Run calls [rollout.Scale].
func (r Scale) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	return r.run(ctx, cluster, progress, "scale", func(ctx context.Context, options rollout.Options) (*rollout.Result, error) {
		return rollout.Scale(ctx, cluster, r.Object, r.Replicas, options)
	})
}

// Patch patches any object.
type Patch struct {
	Edit
	Type types.PatchType
	// Patch is JSON or YAML.
	Patch []byte
}

// Run calls [rollout.Patch].
func (r Patch) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	return r.run(ctx, cluster, progress, "patch", func(ctx context.Context, options rollout.Options) (*rollout.Result, error) {
		return rollout.Patch(ctx, cluster, r.Object, r.Type, r.Patch, options)
	})
}

// Undo returns one workload to an earlier revision. [Rollback] does that for a release.
type Undo struct {
	Edit
	// Revision is 0 for the previous one.
	Revision int
}

// Run calls [rollout.Undo].
func (r Undo) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	return r.run(ctx, cluster, progress, "rollback", func(ctx context.Context, options rollout.Options) (*rollout.Result, error) {
		return rollout.Undo(ctx, cluster, r.Object, r.Revision, options)
	})
}
