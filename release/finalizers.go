package release

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// awaitFinalizers gives deleted custom resources time to go before the workloads do. One of those may be their
// operator, and without it they would stay for ever.
func (r *run) awaitFinalizers(ctx context.Context, resources []*leftover, as rollout.Action) {
	limit := startupWindow
	if deadline, bounded := ctx.Deadline(); bounded {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	held := slices.DeleteFunc(slices.Clone(resources), func(left *leftover) bool { return left.action != as || len(left.live.Finalizers) == 0 })
	err := each(ctx, r, held, func(ctx context.Context, left *leftover) error {
		r.info(left.entry.ID, "waiting up to %s for its finalizers", limit.Round(time.Second))
		return awaitGone(ctx, left.resource, left.entry.ID, left.live)
	})
	if err != nil {
		r.warn(manifest.ID{}, "%v", err)
	}
}

func awaitGone(ctx context.Context, resource *kube.Resource, id manifest.ID, live *snapshot) error {
	finalizers := live.Finalizers
	_, err := kube.Wait(ctx, resource, id.Namespace, id.Name, func(current *metav1.PartialObjectMetadata) bool {
		if current == nil || current.UID != live.UID {
			return true
		}
		finalizers = current.Finalizers
		return false
	})
	if err != nil {
		return fmt.Errorf("%s is still being deleted (finalizers: %v): %w", id.Short(), finalizers, err)
	}
	return nil
}
