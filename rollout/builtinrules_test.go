package rollout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The rule for Crossplane's providers covers every subgroup, so this test can have a group of its own.
func TestABuiltInRuleGivesTheVerdict(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	group := w.cluster.Namespace() + ".crossplane.io"
	crd := w.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: disks.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Disk, plural: disks}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group))
	t.Cleanup(func() { w.sandbox.Kubectl(t, "", "delete", "crd", crd.Name, "--wait=false") })
	sandboxtest.Eventually(t, "the new kind", func() bool {
		_, err := w.cluster.ResourceNamed(t.Context(), crd.Name)
		return err == nil
	})
	const ready = "{type: Ready, status: 'True'}"
	for name, test := range map[string]struct {
		synced, says string
		want         rollout.Verdict
	}{
		"good":    {"status: 'True', observedGeneration: 1", "", rollout.Healthy},
		"refused": {"status: 'False', reason: ReconcileError, message: refuse to update it", "refuse to update it", rollout.Failed},
	} {
		id := w.apply(fmt.Sprintf(`{apiVersion: %s/v1, kind: Disk, metadata: {name: %s}, spec: {forProvider: {}},
  status: {conditions: [%s, {type: Synced, %s}]}}`, group, name, ready, test.synced))
		options := rollout.WaitOptions{Policy: rollout.Policy{Patience: time.Millisecond}}
		result, err := rollout.Wait(t.Context(), w.cluster, []manifest.ID{id}, options)
		w.check(err)
		if result.Verdict != test.want || !strings.Contains(fmt.Sprint(result.Problems), test.says) {
			t.Errorf("%s: got %+v, want %s with %q", name, result, test.want, test.says)
		}
	}
}
