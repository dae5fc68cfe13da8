package release

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Test runs the test hooks of the release options.Name, one at a time, until one fails. A release that has none is healthy,
// with a warning.
func Test(ctx context.Context, cluster *kube.Cluster, options Options) (*rollout.Result, error) {
	return engine.Run(ctx, cluster, engine.Test, options.forEngine())
}
