package release_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
)

func TestAStrategyMayChangeFromItsDefault(t *testing.T) {
	for name, test := range map[string]struct{ kind, field, value string }{
		"deployment/web":  {"Deployment", "strategy", "Recreate"},
		"statefulset/web": {"StatefulSet", "updateStrategy", "OnDelete"},
		"daemonset/web":   {"DaemonSet", "updateStrategy", "OnDelete"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			rolling := strings.Replace(workload(test.kind, "web", 1, "a", ""), "  replicas: 1\n", "", 1) + "\n      nodeSelector: {zone: none}"
			other := rolling + "\n  " + test.field + ": {type: " + test.value + "}"
			f.kubectl(other, "apply", "--server-side", "-f", "-")
			f.failWriting(release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true}, rolling+"\n  "+test.field+": {type: RollingUpdate}")
			f.wantField(name, test.value, "spec", test.field, "type")

			f.remove(name)
			f.apply(shopFast, rolling)
			plan, err := release.Diff(t.Context(), f.cluster, f.objects(other), shop)
			f.must(err)
			f.wantText(plan.Changes[0].Diff, "+    type: "+test.value)
			f.apply(shopFast, other)
			f.wantField(name, test.value, "spec", test.field, "type")
			f.wantActions(f.apply(shopFast, other).Objects, actions{name: unchanged})
		})
	}
}
