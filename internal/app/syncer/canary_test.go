package syncer

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestASuspendedReleaseLosesTheCanaryOfASyncThatDied(t *testing.T) {
	s := newStage(t)
	_, place := s.sandbox.SimulatedNodes(t, 1)
	web := func(image string) string {
		var deployment appsv1.Deployment
		if err := json.Unmarshal([]byte(agenttest.Deployment(image, 1, "")), &deployment); err != nil {
			t.Fatal(err)
		}
		place(&deployment.Spec.Template.Spec)
		return string(sandboxtest.Must(json.Marshal(deployment))(t))
	}
	copies := func() []*appsv1.Deployment {
		return sandboxtest.Must(kube.List[appsv1.Deployment](t.Context(), s.cluster, "", kube.Selector{Labels: canarycopy.Label}))(t)
	}
	first := s.start()
	first.awaitArrival(s.commit(files{"landfall.yaml": file("a"), "a.yaml": web("app:good")}))
	s.commit(files{"landfall.yaml": file("a, canary: [10], bake: 1h"), "a.yaml": web("app:new")})
	s.await("the canary", func() bool { return len(copies()) == 1 })

	// A sync that is stopped removes the copy, so the test puts it back as a killed one would have left it.
	left := copies()[0]
	first.stop()
	left.ResourceVersion = ""
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, left, kube.WriteOptions{}))(t)
	s.update("a", suspend)

	s.start().awaitEvent(EventRelease, "removing the canary that an earlier run has left")
	s.await("the copy to go", func() bool { return len(copies()) == 0 })
	s.hasRevisions("a", 2)
	if phase := s.state("a").Phase(); phase != syncstate.Suspended {
		t.Errorf("the release is %s", phase)
	}
}
