package release_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestOutsideBundlesGoIntoAnEmptyClusterInOneRun(t *testing.T) {
	t.Parallel()
	dir := sandboxtest.SharedDir(t, "manifests")
	f := fixtureOn(t, sandboxtest.Private(t))
	for _, bundle := range []struct {
		name    string
		objects int
	}{{"kube-prometheus", 131}, {"argo-cd", 59}} {
		objects, err := manifest.Reader{Recursive: true}.Read(t.Context(), filepath.Join(dir, bundle.name))
		f.must(err)
		for _, want := range []rollout.Action{created, unchanged} {
			result, err := release.Apply(t.Context(), f.connect(f.sandbox.Config()), objects, release.Options{Policy: noWait})
			f.must(err)
			if len(result.Objects) != bundle.objects {
				t.Errorf("%s: %d objects, want %d", bundle.name, len(result.Objects), bundle.objects)
			}
			for _, object := range result.Objects {
				if object.Action != want {
					t.Errorf("%s: %s, want %s", object.ID, object.Action, want)
				}
			}
		}
	}
}

func TestABrokenAggregatedAPIBlocksNothingElse(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, sandboxtest.Private(t))
	f.kubectl(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.broken.example.com},
  spec: {group: broken.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true,
    service: {namespace: NS, name: absent}}}`, "create", "-f", "-")
	f.eventually("discovery to report the API as broken", func() bool {
		_, err := f.admin.ResourceNamed(t.Context(), "things.broken.example.com")
		return errors.Is(err, kube.ErrBrokenAPI)
	})
	f.cluster = f.connect(f.sandbox.Config())
	f.apply(shop, configMap("old", ""), widgetCRD(""), widget("v1", "size: 1"))
	f.apply(shop, configMap("new", ""), widgetCRD(""), widget("v1", "size: 1"))
	f.wantGone("cm/old")
	f.apply(shop, stays, namespace("NS-apps"))
	f.wantResult(f.apply(shopWithData, stays).Objects, "namespace/NS-apps", kept, "broken.example.com/v1 does not answer")

	err := f.tryBriefly(release.Options{}, configMap("beside", ""), "{apiVersion: broken.example.com/v1, kind: Thing, metadata: {name: t}}")
	if !errors.Is(err, kube.ErrBrokenAPI) {
		t.Errorf("got %v, want the broken API named", err)
	}
	f.get("cm/beside")
}
