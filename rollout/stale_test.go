package rollout_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestACopyFromBeforeTheWriteIsNotJudgedThoughItsKindHasNoGeneration(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	behind := w.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: behind}}")
	current := w.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: current}}")
	policy := rollout.Policy{Settle: -1, Rules: map[schema.GroupKind]string{behind.GroupKind(): "true"}}
	follower := sandboxtest.Must(rollout.NewFollower(t.Context(), w.cluster, rollout.Options{Policy: policy}))(t)
	defer follower.Close()
	follower.Add(rollout.Target{ID: behind, ResourceVersion: "999999999999"})
	follower.Add(rollout.Target{ID: current, ResourceVersion: "1"})
	// One watch brings both, and they are judged in this order.
	sandboxtest.Eventually(t, "the second to be judged", func() bool { return follower.Snapshot().Objects[1].Health == health.Healthy })
	if object := follower.Snapshot().Objects[0]; object.Health == health.Healthy {
		t.Errorf("got %+v", object)
	}
}
