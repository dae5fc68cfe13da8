package rollout

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/edit"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Restart replaces a workload's pods by its own strategy, and follows that to its verdict. The time at marks the
// restart, and the zero time means now. A call that is repeated with the same time restarts nothing again.
func Restart(ctx context.Context, cluster *kube.Cluster, id manifest.ID, at time.Time, options Options) (*Result, error) {
	if at.IsZero() {
		at = time.Now()
	}
	return mutation{id: id, patch: byChanging(func(_ context.Context, object *unstructured.Unstructured) error {
		if !replacesPods(object) {
			return fmt.Errorf("%w: %s cannot be restarted; name a Deployment, StatefulSet or DaemonSet", kube.ErrInvalid, id.Short())
		}
		if strategy, _, _ := unstructured.NestedString(object.Object, "spec", "updateStrategy", "type"); strategy == "OnDelete" {
			return fmt.Errorf("%w: %s replaces a pod only when it is deleted (OnDelete); delete its pods to restart it", kube.ErrInvalid, id.Short())
		}
		if err := refusePaused(object); err != nil {
			return err
		}
		timestamp := at.UTC().Format(time.RFC3339Nano)
		return unstructured.SetNestedField(object.Object, timestamp, "spec", "template", "metadata", "annotations", edit.RestartedAtAnnotation)
	})}.run(ctx, cluster, options)
}

func refusePaused(object *unstructured.Unstructured) error {
	if paused, _, _ := unstructured.NestedBool(object.Object, "spec", "paused"); paused {
		return fmt.Errorf("%w: %s is paused, so no pod would be replaced; resume it first", kube.ErrInvalid, manifest.IDOf(object).Short())
	}
	return nil
}
