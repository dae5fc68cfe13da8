package engine

import (
	"context"
	"errors"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// The errors of a sync's run that are no verdict on its input.
var (
	ErrYielded    = plan.ErrYielded
	ErrSuspended  = errors.New("the release is suspended")
	ErrPruneLimit = plan.ErrPruneLimit
)

// Deployed returns the newest good revision of a release in the cluster's default namespace, with one request.
func Deployed(ctx context.Context, cluster *kube.Cluster, release string) (record.Head, bool, error) {
	heads, err := record.Heads(ctx, cluster, cluster.Namespace(), release)
	if err != nil {
		return record.Head{}, false, err
	}
	for _, head := range heads {
		if head.Err != nil {
			return record.Head{}, false, head.Err
		}
	}
	head, found := record.Deployed(heads)
	return head, found, nil
}

// Restore is for a sync that cannot run its input. If an earlier run was taken over or killed, or its rollback was, it
// returns the release to its last good revision. Otherwise it writes nothing, and returns nil.
func Restore(ctx context.Context, cluster *kube.Cluster, options plan.Options) (*rollout.Rollback, error) {
	r, err := open(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	timed, cancel := r.UntilTimeout(ctx)
	defer cancel()
	err = r.openRelease(timed)
	if errors.Is(err, record.ErrNotFound) || err == nil && !record.IsUnfinished(r.in.History.Heads) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	latest := r.in.History.Latest
	checkpoint := latest.Checkpoint
	if checkpoint == nil {
		checkpoint = &record.Checkpoint{Failed: latest.Number}
	}
	var failure rollout.Result
	err = r.rollBackFailure(ctx, &failure, checkpoint)
	return failure.Rollback, err
}
