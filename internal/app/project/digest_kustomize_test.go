package project_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// Otherwise a commit that changed only such a file would never be deployed.
func TestASyncBuildsFromNoFileThatItsDigestMisses(t *testing.T) {
	loader := patientLoader
	loader.Keys = sandboxtest.Must(sops.ParseKeys(sopsFixture(t, "keys.txt")))(t)
	for name, test := range map[string]struct{ kustomization, file, want string }{
		"encrypted literals": {sopsFixture(t, "encrypted/kustomization-literals.yaml"), "a.yaml", "<nil>"},
		"an encrypted path":  {sopsFixture(t, "encrypted/kustomization-whole.yaml"), "a.yaml", "a.yaml: a sync cannot tell when it changes"},
		"a path with =": {
			"resources: [a.yaml]\ntransformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: a=b.yaml}']",
			"a=b.yaml", "<nil>",
		},
	} {
		root := inputFiles{
			"kustomization.yaml": test.kustomization, "a.yaml": configMapNamed("a"), "a=b.yaml": configMapNamed("a"),
		}.writeTo(t, t.TempDir())
		release := project.Release{Input: project.Input{Dir: root, Root: root, Kustomize: "."}}
		before := sandboxtest.Must(project.Digest(release))(t)
		inputFiles{test.file: configMapNamed("a") + "data: {a: b}"}.writeTo(t, root)
		_, err := loader.Load(t.Context(), release)
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
		if err == nil && sandboxtest.Must(project.Digest(release))(t) == before {
			t.Errorf("%s: the digest misses %s", name, test.file)
		}
	}
}
