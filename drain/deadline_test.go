package drain_test

import (
	"errors"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestAClusterThatIsLostAtTheDeadlineIsNoTimeout(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 1)
	relay := s.sandbox.Relay(t)
	cluster := sandboxtest.Must(kube.Connect(relay.Config()))(t)
	defer cluster.Close()
	// The first event says that the node is cordoned.
	result, err := drain.Nodes(t.Context(), cluster, s.nodes, drain.Options{
		Timeout:  8 * time.Second,
		Progress: func(rollout.Event) { relay.Cut() },
	})
	if !errors.Is(err, kube.ErrUnreachable) || result == nil || result.Verdict != rollout.Unknown {
		t.Errorf("got %+v and %v, want no verdict and ErrUnreachable", result, err)
	}
}
