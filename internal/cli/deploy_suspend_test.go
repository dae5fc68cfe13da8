package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/relay"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestDeploySeesASuspensionThatComesWhileItWaitsForTheLock(t *testing.T) {
	t.Parallel()
	d := newDeployer(t)
	d.write("landfall.yaml", judged+"releases: {web: *judged}")
	cluster := sandboxtest.Must(kube.ConnectContext(t.Context(), d.sandbox.Config()))(t)
	defer cluster.Close()
	lock := sandboxtest.Must(lease.Acquire(t.Context(), cluster, d.paris, "landfall.web", func(string) {}))(t)
	_, wait := d.start("deploy")
	sandboxtest.Eventually(t, "the deploy to ask for the lock", func() bool {
		return slices.ContainsFunc(d.relay.Requests(), func(r relay.Request) bool { return strings.Contains(r.Path, "/leases") })
	})
	suspend := func(state *syncstate.State) { state.Suspension = &syncstate.Suspension{By: "ada"} }
	sandboxtest.Must(syncstate.Update(t.Context(), cluster, d.paris, "web", suspend))(t)
	lock.Release(0)
	wait(1, `web +\S+ +skipped[^\n]*suspended by ada`)
	d.expectStates("", "")
}
