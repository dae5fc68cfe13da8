package rollout

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Scale sets the replicas of any kind with a scale subresource, and follows the change to its verdict.
func Scale(ctx context.Context, cluster *kube.Cluster, id manifest.ID, replicas int32, options Options) (*Result, error) {
	if replicas < 0 {
		return nil, fmt.Errorf("%w: the number of replicas cannot be negative", kube.ErrInvalid)
	}
	return mutation{id: id, subresource: "scale", patch: byChanging(func(_ context.Context, scale *unstructured.Unstructured) error {
		return unstructured.SetNestedField(scale.Object, int64(replicas), "spec", "replicas")
	})}.run(ctx, cluster, options)
}
