package drift

import (
	"context"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// answers says who sees drift: status --drift, a plain diff or apply, and either of those with --revert-edits.
type answers struct{ status, apply, revertEdits bool }

var (
	noDrift             = answers{}
	undoneByApply       = answers{status: true, apply: true, revertEdits: true}
	undoneByRevertEdits = answers{status: true, revertEdits: true}
)

func TestStatusDiffAndApplyAgree(t *testing.T) {
	watches := newWatches(t)
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, manifests+c.more)
			f.kubectl(c.stdin, c.before)
			f.apply(false)
			watches.follow(f)
			f.kubectl(c.stdin, c.commands)
			f.expect("after the change", c.want)
			f.expectOfSync(c, watches)

			left := c.want
			if changed := f.apply(false); changed != left.apply {
				t.Errorf("apply changed something: %t, want %t", changed, left.apply)
			}
			if left.apply {
				left = noDrift
			}
			f.expect("after apply", left)

			if changed := f.apply(true); changed != left.revertEdits {
				t.Errorf("apply --revert-edits changed something: %t, want %t", changed, left.revertEdits)
			}
			if left.revertEdits {
				left = noDrift
			}
			f.expect("after apply --revert-edits", left)
		})
	}
}

// fixture is one release in a namespace of its own.
type fixture struct {
	*testing.T
	sandbox *sandboxtest.Cluster
	cluster *kube.Cluster
	objects []manifest.Object
}

func newFixture(t *testing.T, text string) *fixture {
	sandbox := sandboxtest.Shared(t)
	namespace := sandbox.Namespace(t)
	cluster := sandboxtest.Must(kube.Connect(sandbox.Config()))(t)
	t.Cleanup(cluster.Close)
	t.Cleanup(func() {
		// A finalizer would keep the namespace from being deleted. Not every case has both ConfigMaps, so errors are expected.
		configMaps, body := sandbox.Client().CoreV1().ConfigMaps(namespace), []byte(`{"metadata": {"finalizers": null}}`)
		for _, name := range []string{"conf", "guarded"} {
			_, _ = configMaps.Patch(context.Background(), name, types.MergePatchType, body, metav1.PatchOptions{})
		}
	})
	objects := sandboxtest.Must(manifest.Parse("test", []byte(text)))(t)
	return &fixture{T: t, sandbox: sandbox, cluster: cluster.InNamespace(namespace), objects: objects}
}

func (f *fixture) kubectl(stdin string, commands []command) {
	f.Helper()
	for _, args := range commands {
		f.sandbox.Kubectl(f, stdin, append([]string{"-n", f.cluster.Namespace()}, args...)...)
	}
}

func options(revertEdits bool) release.Options {
	return release.Options{Name: "shop", RevertEdits: revertEdits, Policy: rollout.Policy{NoWait: true}}
}

// apply reports whether it changed any object.
func (f *fixture) apply(revertEdits bool) bool {
	f.Helper()
	result := sandboxtest.Must(release.Apply(f.Context(), f.cluster, f.objects, options(revertEdits)))(f)
	return slices.ContainsFunc(result.Objects, func(object rollout.ObjectResult) bool { return object.Action != rollout.Unchanged })
}

// expect asks the commands that only read.
func (f *fixture) expect(when string, want answers) {
	f.Helper()
	status := sandboxtest.Must(graph.Release(f.Context(), f.cluster, graph.Ref{Name: "shop"}, graph.Options{Drift: true}))(f)
	plain := sandboxtest.Must(release.Diff(f.Context(), f.cluster, f.objects, options(false)))(f)
	reverting := sandboxtest.Must(release.Diff(f.Context(), f.cluster, f.objects, options(true)))(f)
	got := answers{status: len(status.Drift) > 0, apply: len(plain.Changes) > 0, revertEdits: len(reverting.Changes) > 0}
	if got == want {
		return
	}
	for _, field := range status.Drift {
		f.Logf("status: %s %s %s by %q", field.Object.Short(), field.Path, field.Type, field.By)
	}
	f.Fatalf("%s: got %+v, want %+v\ndiff: %v\ndiff --revert-edits: %v", when, got, want, plain.Changes, reverting.Changes)
}
