package drift

import (
	"slices"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/internal/app/syncer/repair"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// watches are those of one sync, which follows every case's release and only reports.
type watches struct {
	*repair.Keeper
	// reported has the namespaces in which it has seen drift.
	reported sync.Map
}

func newWatches(t *testing.T) *watches {
	cluster := sandboxtest.Must(kube.Connect(sandboxtest.Shared(t).Config()))(t)
	t.Cleanup(cluster.Close)
	w := &watches{}
	onDrift := func(namespace, _ string, _ syncstate.Drift) { w.reported.Store(namespace, true) }
	w.Keeper = repair.New(t.Context(), cluster, repair.Options{OnDrift: onDrift})
	t.Cleanup(w.Close)
	return w
}

func (w *watches) follow(f *fixture) {
	w.Keep(f.cluster.Namespace(), "shop", false)
	if err := w.Settle(f.Context()); err != nil {
		f.Fatal(err)
	}
}

// expectOfSync holds a sync to the drift that status shows and --revert-edits undoes.
func (f *fixture) expectOfSync(c change, w *watches) {
	f.Helper()
	want := c.want.revertEdits && c.want.status
	sandboxtest.Eventually(f, "the watches to report the drift", func() bool {
		_, reported := w.reported.Load(f.cluster.Namespace())
		return reported || !want || c.unwatched
	})
	w.Forget(f.cluster.Namespace(), "shop")

	suspects := map[manifest.ID]bool{}
	for _, object := range f.objects {
		id := object.ID()
		id.Namespace = f.cluster.Namespace()
		suspects[id] = false
	}
	findings := sandboxtest.Must(engine.Repair(f.Context(), f.cluster, "shop", suspects))(f).Findings
	if got := slices.ContainsFunc(findings, plan.Finding.HasDrifted); got != want || len(findings) != len(suspects) {
		f.Fatalf("a sync sees drift: %t, want %t\n%+v", got, want, findings)
	}
}
