package cli

import (
	"context"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// connectToObject connects, and reads arguments that name exactly one object.
func (a *app) connectToObject(ctx context.Context, args []string) (*kube.Cluster, manifest.ID, error) {
	cluster, err := a.connect(ctx)
	if err != nil {
		return nil, manifest.ID{}, err
	}
	id, rest, err := resolveName(ctx, cluster, args)
	if err == nil && len(rest) > 0 {
		err = usageErrorf("name one object; %q is one too many", rest[0])
	}
	return cluster, id, err
}
