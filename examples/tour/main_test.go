package main

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestTour(t *testing.T) {
	sandbox := sandboxtest.Shared(t)
	sandbox.NeedKubelet(t)
	nodes, _ := sandbox.SimulatedNodes(t, 1)
	cluster := sandboxtest.Must(kube.Connect(sandbox.Config()))(t).InNamespace(sandbox.Namespace(t))
	defer cluster.Close()

	var out strings.Builder
	err := tour(t.Context(), cluster, "lab/app:v1", nodes[0], &out)
	if err != nil || !strings.Contains(out.String(), "says: hello from the tour\n") ||
		!strings.Contains(out.String(), nodes[0]+" ended healthy") {
		t.Errorf("got %v after\n%s", err, &out)
	}
	if sandboxtest.Must(drain.IsCordoned(t.Context(), cluster, nodes[0], "tour"))(t) {
		t.Error("the node is left cordoned")
	}
}
