package release

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Delete removes the objects of the release options.Name, with the guards of a prune, waits until they are gone,
// and then removes its record. If objects were kept, a last revision goes on tracking them.
// A release that does not exist is no error.
func Delete(ctx context.Context, cluster *kube.Cluster, options Options) (*rollout.Result, error) {
	return engine.Delete(ctx, cluster, options.forEngine())
}
