package sandboxtest

import (
	"testing"

	"github.com/landfall-dev/landfall/test/env/relay"
)

// Request is what a Relay remembers of one request.
type Request = relay.Request

// Relay is a way to the API server that counts requests and injects faults.
type Relay struct {
	*relay.Relay
	kubeconfig string
}

// Relay starts a relay that lasts until the test ends.
func (c *Cluster) Relay(t testing.TB) *Relay {
	t.Helper()
	r, err := relay.Listen(c.Config())
	check(t, err)
	t.Cleanup(r.Close)
	return &Relay{r, WriteKubeconfig(t, r.Config())}
}

// Kubeconfig returns the path of a kubeconfig for the administrator, through the relay.
func (r *Relay) Kubeconfig() string { return r.kubeconfig }
