package chart_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestRenderingChangesNothing(t *testing.T) {
	t.Parallel()
	shop := loadWith(t, "testdata/shop", chart.Values{Set: []string{"extra.visits=1"}})
	first := sandboxtest.Must(shop.Render(t.Context(), nil, asEU))(t)
	want := asJSON(t, slices.Concat(first.CRDs, first.Objects))
	first.CRDs[0].SetName("changed")

	other := asEU
	other.Values = map[string]any{"cache": map[string]any{"enabled": false}, "extra": map[string]any{}}
	var renderings sync.WaitGroup
	for range 4 {
		renderings.Go(func() {
			without, err := shop.Render(t.Context(), nil, other)
			if err != nil || len(without.Objects) != len(first.Objects)-1 {
				t.Errorf("without the cache: %v, %v", without, err)
			}
		})
	}
	again := sandboxtest.Must(shop.Render(t.Context(), nil, asEU))(t)
	renderings.Wait()
	expectSameObjects(t, asJSON(t, slices.Concat(again.CRDs, again.Objects)), want)
	if got := fmt.Sprint(shop.Values(), other.Values); got != "map[extra:map[visits:1]] map[cache:map[enabled:false] extra:map[]]" {
		t.Errorf("the values became %s", got)
	}
}

func TestTemplateErrors(t *testing.T) {
	t.Parallel()
	const helper = "{{ define \"need\" }}\n\n{{ required \"set db.host\" .Values.host }}{{ end }}\n" +
		"{{ define \"deep\" }}{{ .Values.no.such }}{{ end }}{{ define \"loop\" }}{{ include \"loop\" . }}{{ end }}"
	for name, test := range map[string]struct{ template, values, want string }{
		"syntax":   {"\n{{ nope }}", "", `app/templates/a.yaml:2: the template does not parse: function "nope" not defined`},
		"nil":      {"\n\n{{ .Values.a.b }}", "", "app/templates/a.yaml:3: .Values.a.b: nil pointer evaluating interface {}.b"},
		"required": {`{{ include "need" . }}`, "", "app/templates/_h.tpl:3: set db.host (included from app/templates/a.yaml:1)"},
		"nil in a helper": {`{{ include "deep" . }}`, "",
			"app/templates/_h.tpl:4: .Values.no.such: nil pointer evaluating interface {}.such (included from app/templates/a.yaml:1)"},
		"endless include": {`{{ include "loop" . }}`, "", `app/templates/_h.tpl:4: include "loop" .: error calling include: ` +
			"rendering template has a nested reference name: loop: unable to execute template (included from app/templates/a.yaml:1)"},
		"fail": {`{{ fail (printf "%s is bad:\nuse live or test" .Values.a) }}`, "{a: " + hidden + ", b: live}",
			"app/templates/a.yaml:1: [redacted] is bad:\nuse live or test"},
		"range": {"{{ range .Values.a }}{{ end }}", "a: " + hidden, "app/templates/a.yaml:1: .Values.a: range can't iterate over [redacted]"},
		"tpl syntax": {"{{ tpl .Values.a . }}", "\na: ab{{" + hidden + "}}",
			"app/templates/a.yaml:1: tpl of a (stdin:2): not a valid template"},
		"tpl": {"{{ tpl .Values.a . }}", "a: " + hidden + "{{ .Values.b.c }}",
			"app/templates/a.yaml:1: tpl of a (stdin:1): nil pointer evaluating interface {}.c"},
		"output": {"{{/*\n\n*/}}\n# first\n---\n\nkind: Secret\npassword: {{ .Values.a }}\n", "a: 'x: " + hidden + "'",
			"app/templates/a.yaml: invalid syntax: mapping values are not allowed in this context (line 6 of the template's output)"},
		"generateName": {"apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}", "", "app/templates/a.yaml: Pod: metadata.generateName " +
			"cannot be applied, because each run would make another object; set metadata.name (line 3 of the template's output)"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := renderOffline(t, tree{"templates/a.yaml": test.template, "templates/_h.tpl": helper}.write(t), onStdin(test.values))
			expectInputError(t, err, test.want)
		})
	}
}

func TestChartsThatCannotBeRendered(t *testing.T) {
	t.Parallel()
	const head = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	for want, files := range map[string]tree{
		"app/Chart.yaml: the chart needs Kubernetes <1.10.0, and without a cluster it is rendered for v1.20.0": {
			"Chart.yaml": head + "kubeVersion: <1.10.0",
		},
		"app/crds/a.yaml:2: invalid syntax: mapping values are not allowed in this context": {"crds/a.yaml": "\na: b: c"},
		"app/values.schema.json:2: is not JSON: invalid character '}' looking for beginning of object key string": {
			"values.schema.json": "{\"type\": \"object\",\n}",
		},
	} {
		_, err := renderOffline(t, files.write(t), chart.Values{})
		expectInputError(t, err, want)
	}
}

func TestOutputThatIsIndentedByAccident(t *testing.T) {
	t.Parallel()
	for _, template := range []string{
		"\n\t apiVersion: v1\nkind: Namespace\nmetadata: {name: a}",
		"  apiVersion: v1\n  kind: Namespace\n  metadata: {name: a}",
		" \n  ---\r\napiVersion: v1\r\nkind: Namespace\r\nmetadata: {name: a}\r\n---\r\n",
	} {
		rendered := sandboxtest.Must(renderOffline(t, tree{"templates/a.yaml": template}.write(t), chart.Values{}))(t)
		expectSameObjects(t, asJSON(t, rendered.Objects), []string{`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a"}}`})
	}
}

func TestAFieldIsPlacedInItsTemplate(t *testing.T) {
	t.Parallel()
	const template = `{{/* A comment
of two lines. */}}
{{- range list "a" "b" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ . }}
  labels:
    {{- toYaml $.Values.labels | nindent 4 }}
spec:
  tpye: {{ . }}
{{- end }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: c
spec:
  tpye: c
  finalizers: []
`
	rendered := sandboxtest.Must(renderOffline(t, tree{"templates/a.yaml": template}.write(t), onStdin("labels: {x: a, z: b}")))(t)
	var got [][]int
	for _, object := range rendered.Objects {
		got = append(got, []int{object.Line, object.ErrorAt("spec.tpye", "").Line, object.ErrorAt("metadata.labels.z", "").Line})
	}
	if want := [][]int{{5, 12, 0}, {5, 12, 0}, {15, 20, 17}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got the lines %v, want %v", got, want)
	}
}

// notesIn renders a chart whose only template is its notes.
func notesIn(ctx context.Context, t *testing.T, cluster *kube.Cluster, notes string) (string, error) {
	t.Helper()
	crd := sandboxtest.Must(os.ReadFile("testdata/shop/crds/baskets.yaml"))(t)
	loaded := loadWith(t, tree{"templates/NOTES.txt": notes, "crds/a.yaml": string(crd)}.write(t), chart.Values{})
	rendered, err := loaded.Render(ctx, cluster, helm.RenderOptions{Name: "eu", Namespace: cluster.Namespace()})
	if err != nil {
		return "", err
	}
	return rendered.Notes, nil
}

func TestWhatTemplatesSeeOfTheCluster(t *testing.T) {
	t.Parallel()
	sandbox := sandboxtest.Shared(t)
	namespace := sandbox.Namespace(t)
	sandbox.Kubectl(t, "", "create", "secret", "generic", "db", "--namespace", namespace, "--from-literal=password="+hidden)
	connect := func(config *rest.Config) *kube.Cluster {
		cluster := sandboxtest.Must(kube.Connect(config))(t)
		t.Cleanup(cluster.Close)
		return cluster.InNamespace(namespace)
	}
	admin := connect(sandbox.Config())
	const secret = `(lookup "v1" "Secret" .Release.Namespace "db")`
	shouted := strings.ToUpper(hidden)

	for notes, want := range map[string]string{
		`{{ range list "v1" "v1/Basket" "v0" }}{{ $.Capabilities.APIVersions.Has (print "render.example.com/" .) }}{{ end }}`: "truetruefalse",
		`{{ lookup "render.example.com/v1" "Basket" "" "" }} {{ lookup "v1" "NoSuchKind" "" "" }}`:                            "map[] map[]",
		`{{ $_ := unset ` + secret + ` "data" }}{{ ` + secret + `.data.password | b64dec | upper }}`:                          shouted,
	} {
		if got, err := notesIn(t.Context(), t, admin, notes); err != nil || got != want {
			t.Errorf("%s gave %q, %v; want %q", notes, got, err, want)
		}
	}

	_, err := notesIn(t.Context(), t, admin, `{{ fail (print "weak: " (`+secret+`.data.password | b64dec)) }}`)
	expectInputError(t, err, "app/templates/NOTES.txt:1: weak: [redacted]")

	_, err = notesIn(t.Context(), t, admin, `{{ lookup "none.example.com/v1" "Thing" "" "" }}`)
	if !errors.Is(err, kube.ErrUnknownKind) {
		t.Errorf("an unknown API version gave %v", err)
	}

	_, err = notesIn(t.Context(), t, connect(sandbox.User(t, namespace)), "\n{{ "+secret+" }}")
	if !errors.Is(err, kube.ErrForbidden) || !strings.HasPrefix(err.Error(), "app/templates/NOTES.txt:2: lookup: get secret/db") {
		t.Errorf("a user without the right got %v", err)
	}
}

func TestACancelledRenderingReturns(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	// The schema's server is the one point inside a rendering at which a test can act.
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	loaded := loadWith(t, tree{"values.schema.json": `{"$ref": "` + server.URL + `"}`}.write(t), chart.Values{})
	if _, err := loaded.Render(ctx, nil, asEU); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func overTheWire(t *testing.T, sent *chart.Chart) *chart.Chart {
	t.Helper()
	received := new(chart.Chart)
	if err := json.Unmarshal(sandboxtest.Must(json.Marshal(sent))(t), received); err != nil {
		t.Fatal(err)
	}
	return received
}

func TestAChartCrossesTheWire(t *testing.T) {
	t.Parallel()
	values := onStdin("extra: {float: 1000000}")
	values.Set = []string{"extra.integer=1000000"}
	sent := loadWith(t, "testdata/shop", values)
	received := overTheWire(t, sent)
	if received.Digest() != sent.Digest() || !reflect.DeepEqual(received.Values(), sent.Values()) {
		t.Errorf("sent %s %v, received %s %v", sent.Digest(), sent.Values(), received.Digest(), received.Values())
	}
	expectSameObjects(t, asJSON(t, sandboxtest.Must(received.Render(t.Context(), nil, asEU))(t).Objects),
		asJSON(t, sandboxtest.Must(sent.Render(t.Context(), nil, asEU))(t).Objects))

	_, err := overTheWire(t, loadWith(t, "testdata/shop", onStdin("---\n\nreplicas: -1"))).Render(t.Context(), nil, asEU)
	expectInputError(t, err, "stdin:3: replicas must be at least 0")

	_, err = json.Marshal(loadWith(t, "testdata/shop", chart.Values{SetFile: []string{"key=-"}, Stdin: strings.NewReader("\xff")}))
	expectInputError(t, errors.Unwrap(err), "--set-file: key is not UTF-8 text, so it cannot be sent")

	for _, text := range []string{`{}`, `{"archive": "!"}`, `{"archive": "AAAA"}`, `{"archive": "AAAA", "values": ["` + hidden + `"]}`} {
		if err := json.Unmarshal([]byte(text), new(chart.Chart)); err == nil || strings.Contains(err.Error(), hidden) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

// Load refuses a library chart, but a caller of the agent can send any archive.
func TestALibraryChartFromTheWire(t *testing.T) {
	t.Parallel()
	library := sandboxtest.Must(loader.Load("testdata/shop/charts/helpers"))(t)
	archive := sandboxtest.Must(os.ReadFile(sandboxtest.Must(chartutil.Save(library, t.TempDir()))(t)))(t)
	var received chart.Chart
	err := json.Unmarshal(sandboxtest.Must(json.Marshal(map[string][]byte{"archive": archive}))(t), &received)
	if err == nil {
		_, err = received.Render(t.Context(), nil, asEU)
	}
	if err == nil || !strings.Contains(err.Error(), "library chart") {
		t.Errorf("got %v", err)
	}
}

func TestAChartFromTheWireIsConfined(t *testing.T) {
	t.Parallel()
	const schema = `{"required": ["fetched"]}`
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write([]byte(schema))
	}))
	defer server.Close()
	file := filepath.Join(tree{"part.json": schema}.write(t), "part.json")

	for _, address := range []string{server.URL + "/part.json", "file://" + file} {
		local := loadWith(t, tree{"values.schema.json": `{"$ref": "` + address + `"}`}.write(t), chart.Values{})
		_, err := local.Render(t.Context(), nil, asEU)
		expectInputError(t, err, "app/values.schema.json: fetched is required")
		for _, keyword := range []string{"$ref", "$schema"} {
			sent := loadWith(t, tree{"values.schema.json": `{"` + keyword + `": "` + address + `"}`}.write(t), chart.Values{})
			_, err = overTheWire(t, sent).Render(t.Context(), nil, asEU)
			expectInputError(t, err, "app/values.schema.json: refers to "+address+
				": a chart that is sent to an agent can read no file and reach no address; put that part in the schema")
		}
	}
	if requests.Load() != 1 {
		t.Errorf("the server had %d requests, want only that of the local chart", requests.Load())
	}

	render := func(notes string) (*helm.Rendered, error) {
		return overTheWire(t, loadWith(t, tree{"templates/NOTES.txt": notes}.write(t), chart.Values{})).Render(t.Context(), nil, asEU)
	}
	for _, function := range []string{"env", "expandenv"} {
		_, err := render(`{{ ` + function + ` "UNSET" }}`)
		if failure, ok := errors.AsType[*manifest.Error](err); !ok || !strings.Contains(failure.Message, "not defined") {
			t.Errorf("%s gave %v", function, err)
		}
	}
	if got, err := render(`{{ getHostByName "127.0.0.1" }}{{ .Files.Get "` + file + `" }}`); err != nil || got.Notes != "" {
		t.Errorf("got %v, %v", got, err)
	}
}
