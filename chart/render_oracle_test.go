package chart_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// helmTemplate returns the objects of Helm's own command, each as JSON.
func helmTemplate(t *testing.T, values chart.Values, flags ...string) []string {
	t.Helper()
	arguments := append([]string{"template", "eu", "testdata/shop"}, flags...)
	for flag, given := range map[string][]string{
		"--values": values.Files, "--set-json": values.SetJSON, "--set": values.Set, "--set-string": values.SetString,
		"--set-file": values.SetFile, "--set-literal": values.SetLiteral,
	} {
		for _, argument := range given {
			arguments = append(arguments, flag, argument)
		}
	}
	command := exec.CommandContext(t.Context(), sandboxtest.Tool(t, "helm4"), arguments...)
	var stderr bytes.Buffer
	command.Env, command.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("helm: %v\n%s", err, &stderr)
	}
	var objects []string
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(output)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return slices.Sorted(slices.Values(objects))
		}
		var object map[string]any
		if err := errors.Join(err, yaml.Unmarshal(document, &object)); err != nil {
			t.Fatal(err)
		}
		items, isList := object["items"].([]any)
		if !isList && object != nil {
			items = []any{object}
		}
		for _, item := range items {
			objects = append(objects, string(sandboxtest.Must(json.Marshal(item))(t)))
		}
	}
}

func asJSON(t *testing.T, objects []manifest.Object) []string {
	t.Helper()
	var texts []string
	for _, object := range objects {
		texts = append(texts, string(sandboxtest.Must(json.Marshal(object.Object))(t)))
	}
	return slices.Sorted(slices.Values(texts))
}

func expectSameObjects(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestObjectsAreHelms(t *testing.T) {
	t.Parallel()
	folder := tree{
		"first.yaml": "replicas: 2\nlabels: {tier: null, zone: a}\nextra: &x {big: 1000000, on: yes, octal: 0755, day: 2025-01-31}\n" +
			"sessions: {extra: {<<: *x, big: 2}}\n---\nreplicas: 3\nglobal: {region: south}\n",
		"second.yaml": "hosts: [{name: a.example}, {name: b.example}]\ncache: {policy: null}\nextra: {first: file}\n",
		"note.txt":    "two\r\nlines\n",
	}.write(t)
	for name, values := range map[string]chart.Values{
		"defaults":   {},
		"conditions": {Set: []string{"cache.enabled=false,features.sessions=true,tags.monitoring=true,metrics.global.region=east"}},
		"every source": {
			Files:      []string{filepath.Join(folder, "first.yaml"), filepath.Join(folder, "second.yaml")},
			SetJSON:    []string{`{"extra": {"first": "json", "second": "json"}}`, `extra.list=[1,{"a":2}],extra.half=0.5`},
			Set:        []string{`extra.second=set,extra.third=set,extra.count=1000000,hosts[1].port=80,extra.a\.b={x,y},labels.team=null`},
			SetString:  []string{"extra.third=3,extra.fourth=4"},
			SetFile:    []string{"extra.fourth=" + filepath.Join(folder, "note.txt"), "extra.fifth=" + filepath.Join(folder, "note.txt")},
			SetLiteral: []string{`extra.fifth=a,b\c`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rendered := sandboxtest.Must(renderOffline(t, "testdata/shop", values))(t)
			// In a test, Helm's SDK takes this version for its default.
			want := helmTemplate(t, values, "--namespace=shop", "--kube-version=1.20.0", "--include-crds")
			// Helm prints the CRD of a subchart once for each alias, and installs it once.
			expectSameObjects(t, asJSON(t, slices.Concat(rendered.CRDs, rendered.Objects)), slices.Compact(want))
		})
	}
}

func TestObjectsAreHelmsInACluster(t *testing.T) {
	t.Parallel()
	sandbox := sandboxtest.Shared(t)
	namespace := sandbox.Namespace(t)
	sandbox.Kubectl(t, "", "create", "configmap", "existing", "--namespace", namespace, "--from-literal=colour=teal")
	cluster := sandboxtest.Must(kube.Connect(sandbox.Config()))(t)
	t.Cleanup(cluster.Close)

	options := helm.RenderOptions{Name: "eu", Namespace: namespace, IsUpgrade: true}
	rendered := sandboxtest.Must(loadWith(t, "testdata/shop", chart.Values{}).Render(t.Context(), cluster.InNamespace(namespace), options))(t)
	got := asJSON(t, rendered.Objects)
	want := helmTemplate(t, chart.Values{}, "--namespace", namespace, "--is-upgrade", "--dry-run=server", "--kubeconfig", sandbox.Kubeconfig())
	expectSameObjects(t, got, want)
	if !strings.Contains(strings.Join(got, ""), `"found":"teal"`) {
		t.Error("lookup found nothing")
	}
}
