package kustomize_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/manifest"
)

func writeDir(t *testing.T, kustomization, resource string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"kustomization.yaml": kustomization, "r.yaml": resource} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestBuild(t *testing.T) {
	dir := writeDir(t, `
namespace: shop
resources: [r.yaml]
secretGenerator:
- {name: db, literals: [password=hunter2], options: {disableNameSuffixHash: true}}
`, "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n")
	objects, err := kustomize.Build(dir)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, object := range objects {
		got = append(got, object.ID().String())
		if at := object.ErrorAt("metadata.name", ""); at.File != dir || at.Line != 0 {
			t.Errorf("an error is placed at %s:%d, want the directory and no line", at.File, at.Line)
		}
	}
	if diff := cmp.Diff([]string{"/Namespace//shop", "/Secret/shop/db", "/Service/shop/web"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTextInsideAFileIsLimitedOnlyWhereKustomizeParsesIt(t *testing.T) {
	const loop = "builtin: &a [*a]"
	objects, err := kustomize.Build(writeDir(t, `
resources: [r.yaml]
patches:
- patch: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {b: &value x, c: *value}"
`, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: '"+loop+"'}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"a": loop, "b": "x", "c": "x"}, objects[0].Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheCauseAndNoValue(t *testing.T) {
	const (
		plain  = "resources: [r.yaml]\n"
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	)
	for name, test := range map[string]struct{ kustomization, resource, want string }{
		"missing file":  {"resources: [gone.yaml]", "", "gone.yaml"},
		"unknown field": {"resourcez: [r.yaml]", "", "resourcez"},
		"no objects":    {"resources: []", "", "no objects"},
		"no base":       {"secretGenerator: [{name: db, behavior: merge, literals: [a=hunter2]}]", "", "Secret db does not exist"},
		"literal":       {"secretGenerator: [{name: db, literals: [a=hunter2, hunter2]}]", "", "expected key=value"},
		"env file":      {"secretGenerator: [{name: db, envs: [r.yaml]}]", "a=hunter2\xff\n", "invalid utf8"},
		"no name":       {plain, "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}\n", "missing metadata.name"},
		"no kind":       {plain, "apiVersion: v1\nmetadata: {name: db}\nstringData: {a: hunter2}\n", "missing kind"},
		"alias":         {plain, secret + "stringData:\n  a: *hunter2\n", "r.yaml"},
		"tag":           {plain, secret + "stringData:\n  a: !!int hunter2\n", "cannot decode"},
		"repeated key":  {plain, secret + "stringData:\n  a: hunter2\n  a: hunter2\n", "already defined"},
		"template":      {plain, secret + "stringData:\n  a: {{hunter2}}\n", "map key"},
		"patch":         {plain + `patches: [{patch: "stringData: {a: hunter2}"}]`, secret, "PatchTransformer"},
		"patch target": {plain + `patches: [{patch: '[{"op": "add", "path": "/stringData/a", "value": "hunter2"}]'}]`,
			secret, "must specify a target"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := writeDir(t, test.kustomization, test.resource)
			_, err := kustomize.Build(dir)
			inputErrors, _ := errors.AsType[manifest.Errors](err)
			if len(inputErrors) != 1 || inputErrors[0].File != dir {
				t.Fatalf("error = %v, want one error in the directory", err)
			}
			got := inputErrors[0].Message
			if !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") || strings.Contains(got, "104 117") {
				t.Errorf("message = %q, want %q and no value", got, test.want)
			}
		})
	}
}
