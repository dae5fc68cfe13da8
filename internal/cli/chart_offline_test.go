package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const shopChart = "--chart testdata/shop "

// newOfflineShell returns a shell whose kubeconfig names no cluster.
func newOfflineShell(t *testing.T) shell {
	return shell{T: t, namespace: "store", kubeconfig: filepath.Join(t.TempDir(), "none")}
}

// writeChart returns the folder of a chart that has these files.
func (s shell) writeChart(files map[string]string) string {
	folder := s.TempDir()
	files["Chart.yaml"] = "{apiVersion: v2, name: small, version: 1.0.0}"
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			s.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			s.Fatal(err)
		}
	}
	return folder
}

func TestChartFlagsAreRefusedWhereTheyMeanNothing(t *testing.T) {
	t.Parallel()
	s := newOfflineShell(t)
	for words, want := range map[string]string{
		"apply " + shopChart:                                 "--chart needs --release",
		"diff " + shopChart:                                  "--chart needs --release",
		"apply --chart= -f values.yaml":                      "--chart is empty",
		"validate -k . " + shopChart:                         "cannot go with -k",
		"validate -R " + shopChart:                           "cannot go with -R",
		"apply -f a.yaml --set a=b":                          "--set needs --chart",
		"diff --values a.yaml":                               "--values needs --chart",
		"render -f a.yaml --version 1":                       "--version needs --chart",
		"apply -f a.yaml --release shop --reuse-values":      "--reuse-values needs --chart",
		"apply -f a.yaml --message why":                      "--message needs --release",
		"render --reuse-values " + shopChart:                 "--reuse-values needs --release",
		"render --offline --adopt --release a " + shopChart:  "--offline cannot go with",
		"apply -f testdata/shop":                             "as --chart testdata/shop\n",
		"validate -f testdata/shop/Chart.yaml":               "as --chart testdata/shop\n",
		"diff -f shop-1.0.0.tgz":                             "as --chart shop-1.0.0.tgz\n",
		"apply -f oci://me:hunter2@127.0.0.1:1/shop":         "^[^2]*as --chart URL\n",
		"validate --chart testdata/none":                     "testdata/none",
		"delete --release shop --keep-objects --delete-data": "--keep-objects cannot go with --delete-data",
		"delete configmap/a --keep-objects":                  "--keep-objects needs --release",
		"delete configmap/a --no-hooks":                      "--no-hooks needs --release",
		"test shop --wait=false":                             "cannot take --wait=false",
	} {
		s.expect(2, want, words)
	}
	s.expect(4, "add --offline", "render "+shopChart)
}

func TestRenderPrintsYAMLWithoutSecrets(t *testing.T) {
	t.Parallel()
	s := newOfflineShell(t)
	first, second := s.write("colour: red\napiToken: given-token"), s.write("colour: blue\ncolor: red")
	values := "--set migrate=true --values " + first + " -f " + second
	hidden := s.expect(0, `^---\n# Source: shop/templates/config.yaml\n.*colour: blue.*release: store 1.*name: release-name`+
		`.*# Source: shop/templates/hooks.yaml.*warning: [^\n]*color`, "render --offline "+shopChart+values)
	if objects := sandboxtest.Must(manifest.Parse("output", []byte(hidden)))(t); len(objects) != 3 {
		t.Errorf("want three objects in:\n%s", hidden)
	}
	document := s.expect(0, "", "validate -o json --release outlet --set-string migrate=true "+shopChart+"-f "+first)
	if got := gjson.Get(document, "objects.#.metadata.name").Raw; got != `["outlet","outlet","migrate"]` {
		t.Errorf("validate has the objects %s", got)
	}
	for _, output := range []string{hidden, document} {
		if strings.Contains(output, "drawn-") || strings.Contains(output, "given-token") {
			t.Errorf("a secret is shown:\n%s", output)
		}
	}
	s.expect(0, "password: drawn-.*shop:drawn-.*token: given-token", "render --offline --show-secrets "+shopChart+values)

	plain := s.write(`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: other}, data: {copy: "is hunter2", title: "\e[2J"}}`)
	s.expect(2, "but -n says.*--any-namespace", "render -f", plain)
	s.expect(0, `key: '\[redacted\]'.*copy: is \[redacted\]\s+title: "\\e\[2J"`, "render --any-namespace -f", plain)
}

func TestValidateChecksWhatAChartRenders(t *testing.T) {
	t.Parallel()
	s := newOfflineShell(t)
	const (
		object = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
		hook   = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: EVENT}}}\n"
		crd    = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}}"
	)
	twins := s.writeChart(map[string]string{
		"crds/a.yaml":      crd,
		"templates/a.yaml": object + strings.Replace(hook, "EVENT", "pre-install", 1) + strings.Replace(hook, "EVENT", "pre-delete", 1),
	})
	s.expect(0, "4 objects, no errors", "validate --chart", twins)
	s.expect(0, "^---\n# Source: small/crds/a.yaml\n", "render --offline --chart", twins)
	s.expect(0, "1 object, no errors", "validate --chart",
		s.writeChart(map[string]string{"templates/a.yaml": object, "templates/b.yaml": object}))
	s.expect(2, `"befor" is no kind of hook`, "validate -f",
		s.write("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {landfall.dev/hook: befor}}}"))
	s.expect(2, `^[^9]*config.yaml[^9]*data\["colour"\] must be a string[^9]*$`, "validate -o json --set colour=99887799 "+shopChart)
}
