package release

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Rollback applies an earlier revision of the release options.Name as a new one, and follows it to a verdict.
// Revision 0 means the last good one before the latest. If the latest run was a rollback that reached no verdict, or
// an automatic one that was cut off, revision 0 finishes it. Jobs that completed are not run again, and a CRD keeps
// its newer schema.
func Rollback(ctx context.Context, cluster *kube.Cluster, revision int, options Options) (*rollout.Result, error) {
	return engine.Run(ctx, cluster, engine.Rollback(revision), options.forEngine())
}
