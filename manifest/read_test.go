package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/manifest"
)

// configMap returns four lines.
func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

const secretHead = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func parse(t testing.TB, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// places lists objects as name:line.
func places(objects []manifest.Object) string {
	var list []string
	for _, object := range objects {
		list = append(list, fmt.Sprintf("%s:%d", object.GetName(), object.Line))
	}
	return strings.Join(list, " ")
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestParse(t *testing.T) {
	t.Parallel()
	a, b := configMap("a"), configMap("b")
	const jsonA = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}` + "\n"
	for name, test := range map[string]struct{ text, objects, errors, warnings string }{
		"comments":           {text: "# c\n\n" + a + "--- # c\n\n" + b, objects: "a:3 b:9"},
		"glued to dashes":    {text: "---" + a + "---" + b, objects: "a:1 b:5"},
		"directive":          {text: "%YAML 1.2\n---\n" + a, objects: "a:3"},
		"joined files":       {text: "\uFEFF" + a + "\uFEFF---\n\uFEFF" + b, objects: "a:1 b:6"},
		"JSON then YAML":     {text: "\n" + jsonA + "---\n" + b, objects: "a:2 b:4"},
		"JSON list":          {text: "{\"kind\": \"List\",\n\"items\": [\n" + jsonA + "]}", objects: "a:3"},
		"nested list":        {text: "kind: List\nitems:\n- kind: List\n  items:\n  - " + jsonA, objects: "a:5"},
		"field named items":  {text: "apiVersion: a.b/v1\nkind: Menu\nmetadata: {name: a}\nitems: [tea]", objects: "a:1"},
		"Latin-1 in comment": {text: "# caf\xe9\n" + a, objects: "a:2"},

		"nothing": {text: "# c\n---\n", errors: "f: no objects found"},
		"binary":  {text: "\x1f\x8b\x08\x00", errors: "f: this is binary data, not YAML or JSON text"},
		"Latin-1": {text: a + "data:\n  k: caf\xe9",
			errors: "f:6: ConfigMap a: data.k holds bytes that are not valid text; save the file as UTF-8"},
		"twice": {text: a + "---\n" + a, objects: "a:1", errors: "f:6: ConfigMap a: is given twice; the first is at f:1"},
		"indentation": {text: a + "---\n" + b + "data:\n    k: v\n  l: w\n---\n" + configMap("c"), objects: "a:1 c:14",
			errors: "f:12: invalid syntax: did not find expected key"},
		"tab": {text: a + "data:\n  k: v\n\tl: w",
			errors: "f:7: invalid syntax: found a tab character that violates indentation; indent with spaces, not tabs"},
		"no-break space": {text: "a: b\nc:\u00a0d\ne: f",
			errors: "f:2: invalid syntax: could not find expected ':'; replace the no-break space (U+00A0) with a plain one"},
		"code fence": {text: "```yaml\n" + a,
			errors: "f:1: invalid syntax: found character that cannot start any token; remove the Markdown code fence"},
		"JSON comment": {text: "// c\n" + jsonA,
			errors: "f:1: invalid syntax: mapping values are not allowed in this context; a comment starts with #"},
		"open quote":   {text: a + "data:\n  k: \"v\n  l: w\n", errors: "f:6: invalid syntax: found unexpected end of stream"},
		"colour codes": {text: a + "\x1b[0m", errors: "f:5: invalid syntax: control characters are not allowed"},
		"cut JSON": {text: jsonA + "{\"kind\": \"A\",\n\"b\": 1", objects: "a:1",
			errors: "f:3: invalid syntax: did not find expected ',' or '}'"},
		"after dots": {text: a + "...\n" + b,
			errors: "f:6: text follows the end of the document; check the indentation, or start a new document with ---"},
		"template": {text: configMap("{{ .Name }}"),
			errors: "f:4: ConfigMap: metadata.name has a map or a list as a key; is this a template that has not been rendered?"},
		"array": {text: "[" + jsonA + "]",
			errors: "f:1: expected a Kubernetes object with apiVersion, kind and metadata, but found a list"},
		"values file": {text: "replicas: 2", errors: "f:1: not a Kubernetes object: apiVersion, kind and metadata are missing"},
		"no identity": {text: "apiversion: v1\nmetadata: {}", errors: "f:1: apiversion is not a known field; did you mean \"apiVersion\"?\n" +
			"f:1: kind is missing\nf:2: metadata.name is missing"},
		"generateName": {text: "apiVersion: v1\nkind: Pod\nmetadata:\n  generateName: a-",
			errors: "f:4: Pod: metadata.generateName cannot be applied, because each run would make another object; set metadata.name"},
		"namespace type": {text: a + "  namespace: no", errors: `f:5: ConfigMap a: metadata.namespace must be a string; write "no" in quotes`},
		"bad item": {text: "kind: List\nitems:\n- 3\n- " + jsonA, objects: "a:4",
			errors: "f:3: expected a Kubernetes object with apiVersion, kind and metadata, but found a number"},
		"infinity":  {text: a + "x: .inf", errors: "f:5: ConfigMap a: x is not a number that JSON can hold; write it in quotes"},
		"bad merge": {text: a + "data: {<<: 3}", errors: "f:5: ConfigMap a: data has a merge (<<) of something that is not a map"},

		"repeated key": {text: a + "data:\n  k: v\n  k: w", objects: "a:1",
			warnings: "f:7: ConfigMap a: data.k is repeated; the last value counts"},
		"repeated in JSON": {text: `{"kind": "List", "items": [{"x": 1, "x": 2, ` + jsonA[1:] + "]}", objects: "a:1",
			warnings: "f:1: ConfigMap a: x is repeated; the last value counts"},
		"false indent": {text: a + "data:\n\u00a0k: v", objects: "a:1",
			warnings: `f:6: ConfigMap a: ["\u00a0k"] starts with a no-break space (U+00A0), which does not indent`},
		"key after merge": {text: a + "data: {<<: {k: v}, k: w}", objects: "a:1"},
		"merge after key": {text: a + "data: {k: w, <<: {k: v}}", objects: "a:1",
			warnings: "f:5: ConfigMap a: data.k is replaced by the merge (<<) that follows it; put the merge first"},
	} {
		t.Run(name, func(t *testing.T) {
			var warnings manifest.Errors
			reader := manifest.Reader{Warn: func(warning *manifest.Error) { warnings = append(warnings, warning) }}
			objects, err := reader.Parse("f", []byte(test.text))
			want := []string{test.objects, test.errors, test.warnings}
			if diff := cmp.Diff(want, []string{places(objects), message(err), warnings.Error()}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestErrorsQuoteNoSecretValue(t *testing.T) {
	t.Parallel()
	for _, value := range []string{
		"*7654321", "!7654321", "!!bool 7654321", "!!binary 7654321", "7654321", "7654321.5", `"7654321`, "7654321: a: b", "[7654321]",
		"{7654321: a, 7654321: b}", "{{7654321}}", "{7654321: .nan}", "@7654321", "!7654321!a b", "a\n--- 7654321", "a\n...\n7654321",
	} {
		for _, field := range []string{"data", "stringData"} {
			var inputErrors []error
			reader := manifest.Reader{Warn: func(warning *manifest.Error) { inputErrors = append(inputErrors, warning) }}
			objects, err := reader.Parse("f", []byte(secretHead+field+":\n  key: "+value))
			if got := message(errors.Join(append(inputErrors, err, manifest.Validate(objects))...)); got == "" || strings.Contains(got, "7654321") {
				t.Errorf("%s %q: got %q, want an error without the value", field, value, got)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	laughs := "a0: &a0 [x]\n"
	for i := range 80 {
		laughs += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	wide := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]\n"
	for name, test := range map[string]struct{ text, want string }{
		"nested aliases":   {laughs, "aliases expand"},
		"alias of itself":  {"a: &a [*a]", "aliases expand"},
		"merge of itself":  {"a: &a {<<: *a}", "aliases expand"},
		"across documents": {configMap("a") + wide + "---\n" + configMap("b") + wide, "aliases expand"},
		"depth":            {"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "limit of 200 levels"},
		"JSON depth":       {strings.Repeat(`{"a":`, 20_000), "limit of 200 levels"},
		"values":           {strings.Repeat("- a\n", 2_000_001), "more values than the limit of 2000000"},
		"documents":        {strings.Repeat("a\n---\n", 100_001), "more objects than the limit of 100000"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := manifest.Parse("f", []byte(test.text)); !strings.Contains(message(err), test.want) {
				t.Errorf("error = %.200v, want %q", err, test.want)
			}
		})
	}
	t.Run("size", func(t *testing.T) {
		dir := writeFiles(t, map[string]string{"big.yaml": ""})
		if err := os.Truncate(filepath.Join(dir, "big.yaml"), 128<<20+1); err != nil {
			t.Fatal(err)
		}
		if _, err := manifest.Read(dir); !strings.Contains(message(err), "big.yaml: the input is larger than the limit of 128 MiB") {
			t.Errorf("error = %v", err)
		}
	})
}

func TestReadPaths(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, map[string]string{"b.yml": configMap("b"), "a.yaml": configMap("a"),
		"c.txt": configMap("c"), "only/sub/d.yaml": configMap("d")})
	for name, test := range map[string]struct {
		reader          manifest.Reader
		paths           []string
		objects, errors string
	}{
		"directory": {paths: []string{dir}, objects: "a:1 b:1"},
		"recursive": {reader: manifest.Reader{Recursive: true}, paths: []string{dir}, objects: "a:1 b:1 d:1"},
		"not recursive": {paths: []string{filepath.Join(dir, "only")},
			errors: "no objects found; subdirectories are read only when asked for (-R)"},
		"missing": {paths: []string{"gone.yaml", filepath.Join(dir, "c.txt")}, objects: "c:1", errors: "gone.yaml: "},
		"stdin": {reader: manifest.Reader{Stdin: strings.NewReader(configMap("a"))}, paths: []string{"-", dir},
			objects: "a:1 b:1", errors: "the first is at stdin:1"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := test.reader.Read(t.Context(), test.paths...)
			if places(objects) != test.objects || !strings.Contains(message(err), test.errors) || (err == nil) != (test.errors == "") {
				t.Errorf("got %q, %v; want %q, %q", places(objects), err, test.objects, test.errors)
			}
		})
	}
}

func TestReadStopsWaitingForStdin(t *testing.T) {
	t.Parallel()
	stdin, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, configMap("a"))
		cancel()
	}()
	if objects, err := (manifest.Reader{Stdin: stdin}).Read(ctx, "-"); !errors.Is(err, context.Canceled) || objects != nil {
		t.Errorf("got %v, %v; want only the context's error", objects, err)
	}
}

func TestReadURL(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter2" || r.URL.Path == "/gone":
			http.NotFound(w, r)
		case r.URL.Path == "/big":
			w.Header().Set("Content-Length", "999999999")
		case r.URL.Path == "/page":
			_, _ = io.WriteString(w, "<!DOCTYPE html>\n<html>")
		case r.URL.Path == "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		default:
			_, _ = io.WriteString(w, configMap("a"))
		}
	}))
	defer server.Close()
	base := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
	objects, err := manifest.Read(base + "/a.yaml?token=hunter2")
	if err != nil || objects[0].File != server.URL+"/a.yaml" {
		t.Errorf("got %v, %v", objects, err)
	}
	for path, want := range map[string]string{
		"/gone": "404 Not Found", "/big": "limit of 128 MiB", "/page": "a web page", "/loop": "redirected", "/%zz": "not a valid URL",
	} {
		_, err := manifest.Read(base + path + "?token=hunter2")
		if got := message(err); !strings.HasPrefix(got, server.URL+path+": ") || !strings.Contains(got, want) ||
			strings.Contains(got, "hunter2") {
			t.Errorf("%s: error = %v, want %q and no credentials", path, err, want)
		}
	}
}

func TestErrorAt(t *testing.T) {
	t.Parallel()
	objects := parse(t, secretHead+`stringData:
  tls.key: a
---
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: web
    labels: &labels
      a: b
      a.b/c: d
    annotations:
      <<: *labels
  spec:
    containers:
    - name: proxy
    - name: app
      image: app
      args:
      - one
      - two
      ports:
      - {containerPort: 53, protocol: UDP}
      - {containerPort: 53}
`)
	if got := objects[0].Clean().ErrorAt("data[tls.key]", "").Line; got != 6 {
		t.Errorf("a key of stringData is at line %d, want 6", got)
	}
	for path, want := range map[string]int{
		"": 10, "status.phase": 10, "metadata.name": 13, "metadata.labels[a.b/c]": 16, `metadata.labels["a.b/c"]`: 16,
		".metadata.labels.a.b/c": 16, "metadata.annotations[a]": 15, "spec.containers[1].image": 23,
		"spec.containers[0].image": 21, "spec.containers[7]": 20, "spec.containers[-1]": 20, "spec.containers[": 20,
		`.spec.containers[name="app"].image`: 23, `.spec.containers[name="gone"].image`: 20,
		`.spec.containers[name="app"].args[="two"]`:                           26,
		`.spec.containers[name="app"].ports[containerPort=53,protocol="TCP"]`: 29,
	} {
		if got := objects[1].Clean().ErrorAt(path, "").Line; got != want {
			t.Errorf("%s is at line %d, want %d", path, got, want)
		}
	}
}
