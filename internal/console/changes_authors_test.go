package console

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	runsession "github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The writes follow each other within a second, so their times seldom tell them apart.
func TestAChangeNamesOnlyWhoIsKnownToHaveMadeIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx := t.Context()
	connect := func() *kube.Cluster {
		all := []string{"*"}
		config := f.cluster.User(t, f.namespace, rbacv1.PolicyRule{APIGroups: all, Resources: all, Verbs: all})
		cluster := sandboxtest.Must(kube.Connect(config))(t)
		t.Cleanup(cluster.Close)
		return cluster.InNamespace(f.namespace)
	}
	first, second := connect(), connect()
	templates := sandboxtest.Must(first.ResourceNamed(ctx, "podtemplates"))(t)
	id := templates.ID(f.namespace, "web")
	read := func() *unstructured.Unstructured {
		return sandboxtest.Must(kube.Get[unstructured.Unstructured](ctx, templates, id.Namespace, id.Name))(t)
	}
	var states []*unstructured.Unstructured
	for i, cluster := range []*kube.Cluster{first, second, first} {
		objects := sandboxtest.Must(manifest.Parse("test", []byte(`{apiVersion: v1, kind: PodTemplate, metadata: {name: web}, template: {spec: {
  containers: [{name: app, image: "lab/app:v`+string(rune('1'+i))+`", env: [{name: A, value: a}, {name: B, value: b}]}]}}}`)))(t)
		sandboxtest.Must(release.Apply(ctx, cluster, objects, release.Options{Name: "shop", Policy: rollout.Policy{NoWait: true}}))(t)
		states = append(states, read())
	}
	runs, err := record.ReadRuns(ctx, first, ownership.Owner{Namespace: f.namespace, Name: "shop"})
	agenttest.Check(t, err)
	for i, cluster := range []*kube.Cluster{first, second, first} {
		if got, want := runs.UserOf(ctx, first, id, states[i]), runsession.UserOf(ctx, cluster); got != want || got == "" {
			t.Errorf("revision %d was written by %q, want %q", i+1, got, want)
		}
	}

	const app = "/template/spec/containers/0"
	for _, c := range []struct {
		name, manager, patch string
		paths                []string
		want                 []author
	}{
		{"a change", "one", `"op": "replace", "path": "` + app + `/image", "value": "a"`, []string{"/image"}, []author{{Manager: "one"}}},
		{"the same again", "one", `"op": "replace", "path": "` + app + `/image", "value": "b"`, []string{"/image"}, []author{{Manager: "one"}}},
		{
			"an insertion that moves the others", "two", `"op": "add", "path": "` + app + `/env/0", "value": {"name": "C"}`,
			[]string{"/env/0/name", "/env/0/value", "/env/1/name", "/env/1/value", "/env/2"}, []author{{Manager: "two"}},
		},
		{
			"another order", "three", `"op": "move", "from": "` + app + `/env/1", "path": "` + app + `/env/2"`,
			[]string{"/env/1/name", "/env/1/value", "/env/2/name", "/env/2/value"}, nil,
		},
		{"a removal", "three", `"op": "remove", "path": "` + app + `/env/2"`, []string{"/env/2"}, nil},
	} {
		change := storedChange{Change: feed.Change{Type: feed.Update}, OldObject: read()}
		change.Object, err = kube.Patch[unstructured.Unstructured](ctx, templates, id.Namespace, id.Name, types.JSONPatchType,
			[]byte("[{"+c.patch+"}]"), kube.WriteOptions{FieldManager: c.manager})
		agenttest.Check(t, err)
		for _, path := range c.paths {
			change.Changes = append(change.Changes, feed.FieldChange{Path: app + path})
		}
		if diff := cmp.Diff(c.want, authorsOf(change)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
	if got := authorsOf(storedChange{Change: feed.Change{Type: feed.Add}, Object: read()}); got != nil {
		t.Errorf("an object that several have written to was created by %v", got)
	}
}
