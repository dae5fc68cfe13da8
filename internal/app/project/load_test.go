package project_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// inputFiles are texts by path. A text that starts with "-> " makes a symbolic link.
type inputFiles map[string]string

func (files inputFiles) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (files inputFiles) archive() string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	for name, text := range files {
		_ = writer.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(text))})
		_, _ = io.WriteString(writer, text)
	}
	_, _ = writer.Close(), zipper.Close()
	return packed.String()
}

func configMapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func chartNamed(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

func sopsFixture(t *testing.T, name string) string {
	return string(sandboxtest.Must(os.ReadFile("../../source/sops/testdata/" + name))(t))
}

// loadAndRender returns the objects as JSON, or else the error.
func loadAndRender(t *testing.T, loader project.Loader, in project.Input, conceal bool) (string, error) {
	loaded, err := loader.Load(t.Context(), project.Release{Name: "shop", Namespace: "shop", Input: in})
	if err != nil {
		return "", err
	}
	rendering, err := op.Render{Input: loaded}.RunOffline(t.Context(), "shop")
	if err == nil {
		err = rendering.Validate()
	}
	if err != nil {
		return "", err
	}
	if conceal {
		rendering.Conceal()
	}
	text, err := json.Marshal(rendering.Objects)
	return string(text), err
}

func TestEncryptedInputs(t *testing.T) {
	files := inputFiles{
		"k/kustomization.yaml": "resources: [objects.yaml]\npatches: [{path: patch.yaml}]\n" +
			"configMapGenerator: [{name: made, envs: [app.env], files: [blob.bin, values.yaml]}]",
		"chart/Chart.yaml":       chartNamed("shop"),
		"chart/templates/a.yaml": configMapNamed("a") + `data: {a: "{{ .Values.greeting }} {{ .Values.serial }}", b: {{ quote .Values.file }}}`,
		"folder/.sops.yaml":      "creation_rules: []",
		"folder/whole.yaml":      sopsFixture(t, "encrypted/whole.yaml"),
	}
	for _, name := range []string{"objects.yaml", "objects.bin", "patch.yaml", "app.env", "blob.bin", "values.yaml"} {
		files["k/"+name] = sopsFixture(t, "encrypted/"+name)
	}
	dir := files.writeTo(t, t.TempDir())
	keys := sandboxtest.Must(sops.ParseKeys(sopsFixture(t, "keys.txt")))(t)
	for name, test := range map[string]struct {
		in            project.Input
		file          string
		hidden, shown []string
	}{
		"files": {
			project.Input{Files: []string{"k/objects.yaml"}}, "k/objects.yaml",
			[]string{"mauve-harbour-71", "lines-two"}, []string{`"true"`},
		},
		"a whole file": {
			project.Input{Files: []string{"k/objects.bin", "folder"}}, "folder/whole.yaml",
			[]string{"mauve-harbour-71", "violet-compass-55", "hidden-image"}, []string{`"app":"storefront"`, `"name":"server"`},
		},
		"a kustomization": {
			project.Input{Kustomize: "k"}, "k/objects.yaml",
			[]string{"mauve-harbour-71", "russet-window-39", "env-token-value", "copper-kettle-46", "YmluYXJ5AP", "YmFzZTY0Cg"}, []string{"TOKEN"},
		},
		"a chart": {
			project.Input{Chart: "chart", Values: []string{"k/values.yaml"}, SetFile: []string{"file=k/app.env"}}, "k/values.yaml",
			[]string{"copper-kettle-46", "8.7654321e+07", "env-token-value"}, []string{"TOKEN"},
		},
	} {
		for _, root := range []string{"", dir} {
			t.Run(fmt.Sprint(name, ", confined: ", root != ""), func(t *testing.T) {
				test.in.Dir, test.in.Root = dir, root
				plain := sandboxtest.Must(loadAndRender(t, project.Loader{Keys: keys}, test.in, false))(t)
				concealed := sandboxtest.Must(loadAndRender(t, project.Loader{Keys: keys}, test.in, true))(t)
				for _, value := range slices.Concat(test.hidden, test.shown) {
					if !strings.Contains(plain, value) || strings.Contains(concealed, value) != slices.Contains(test.shown, value) {
						t.Errorf("%s is in the wrong one of:\n%s\n%s", value, plain, concealed)
					}
				}
				_, err := loadAndRender(t, project.Loader{}, test.in, false)
				if !op.Invalid.Matches(err) || !strings.Contains(err.Error(), test.file+": it is encrypted with SOPS, and no age key") {
					t.Errorf("without the key, got %v", err)
				}
			})
		}
	}
}

func TestMistakeInAnEncryptedFile(t *testing.T) {
	dir := inputFiles{"a.yaml": sopsFixture(t, "encrypted/mistake.yaml")}.writeTo(t, t.TempDir())
	keys := sandboxtest.Must(sops.ParseKeys(sopsFixture(t, "keys.txt")))(t)
	_, err := loadAndRender(t, project.Loader{Keys: keys}, project.Input{Dir: dir, Root: dir, Files: []string{"a.yaml"}}, false)
	got := fmt.Sprint(err)
	if !strings.Contains(got, "a.yaml:7: Service web: metadata.annotations") || !strings.Contains(got, "a.yaml:10: Service web: spec.ports") ||
		strings.Contains(got, "48151623") || strings.Contains(got, "indigo") {
		t.Errorf("want the lines of the encrypted file and no value, got %s", got)
	}
}

func TestLibraryRefusesCiphertext(t *testing.T) {
	values, objects := sopsFixture(t, "encrypted/values.yaml"), sopsFixture(t, "encrypted/objects.yaml")
	withoutMetadata, _, _ := strings.Cut(objects, "sops:")
	t.Chdir(inputFiles{
		"values.yaml": values, "objects.yaml": objects, "stripped.yaml": withoutMetadata, "whole.yaml": sopsFixture(t, "encrypted/whole.yaml"),
		"operator.yaml": strings.ReplaceAll(withoutMetadata, "v1\nkind: ConfigMap", "example.com/v1\nkind: SopsSecret"),
		"a/Chart.yaml":  chartNamed("a"), "b/Chart.yaml": chartNamed("b"), "b/values.yaml": values,
	}.writeTo(t, t.TempDir()))
	read := func(path string) error { _, err := manifest.Read(path); return err }
	render := func(reference string, values chart.Values) error {
		loaded, err := chart.Load(t.Context(), reference, chart.Options{Values: values})
		if err == nil {
			_, err = loaded.Render(t.Context(), nil, helm.RenderOptions{Name: "shop"})
		}
		return err
	}
	for file, err := range map[string]error{
		"objects.yaml": read("objects.yaml"), "stripped.yaml": read("stripped.yaml"), "whole.yaml": read("whole.yaml"),
		"values.yaml":   render("a", chart.Values{Files: []string{"values.yaml"}}),
		"--set-file":    render("a", chart.Values{SetFile: []string{"a=values.yaml"}}),
		"--set-literal": render("a", chart.Values{SetLiteral: []string{"a=" + strings.Fields(values)[1]}}),
		"b/values.yaml": render("b", chart.Values{}),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), file) || !strings.Contains(err.Error(), "encrypted with SOPS") {
			t.Errorf("%s: got %v", file, err)
		}
	}
	if err := read("operator.yaml"); err != nil {
		t.Errorf("an operator's resource was refused: %v", err)
	}
}

// chartRepository serves the chart "remote" to the user "owner", or to anyone if it is public.
func chartRepository(t *testing.T, isPublic bool) (server *httptest.Server, requests *atomic.Int64) {
	requests = &atomic.Int64{}
	template := configMapNamed(`"{{ .Values.name }}"`)
	packed := inputFiles{"remote/Chart.yaml": chartNamed("remote"), "remote/templates/a.yaml": template}.archive()
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch user, password, _ := r.BasicAuth(); {
		case !isPublic && user+":"+password != "owner:word":
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/index.yaml":
			_, _ = io.WriteString(w, "entries:\n  remote:\n  - {version: 1.0.0, urls: [remote.tgz]}\n")
		case r.URL.Path == "/remote.tgz":
			_, _ = io.WriteString(w, packed)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func TestReleasesShareAChart(t *testing.T) {
	server, requests := chartRepository(t, true)
	dir := t.TempDir()
	var loads sync.WaitGroup
	for i := range 40 {
		loads.Go(func() {
			name := fmt.Sprint("release-", i)
			in := project.Input{Dir: dir, Chart: "remote", Repo: server.URL, Set: []string{"name=" + name}}
			got, err := loadAndRender(t, project.Loader{}, in, false)
			if err != nil || !strings.Contains(got, `"`+name+`"`) {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		})
	}
	loads.Wait()
	if requests.Load() != 2 {
		t.Errorf("got %d requests, want one for the index and one for the archive", requests.Load())
	}
	for _, name := range []string{"before", "after"} {
		inputFiles{"local/Chart.yaml": chartNamed("local"), "local/templates/a.yaml": configMapNamed(name)}.writeTo(t, dir)
		if got, err := loadAndRender(t, project.Loader{}, project.Input{Dir: dir, Chart: "./local"}, false); !strings.Contains(got, name) {
			t.Errorf("an edited chart gave %s, %v; want %s", got, err, name)
		}
	}
}

// The schema of one kustomization makes its list merge by name. In any other, the patch replaces the list.
func TestKustomizationsDoNotAffectEachOther(t *testing.T) {
	const head = "apiVersion: example.com/v1\nkind: Shelf\nmetadata: {name: a}\n"
	const schema = `{"definitions": {"Shelf": {
		"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Shelf"}],
		"properties": {"books": {"type": "array", "items": {"type": "object"},
			"x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`
	files := inputFiles{"merges/schema.json": schema}
	for name, more := range map[string]string{"merges": "openapi: {path: schema.json}", "replaces": ""} {
		files[name+"/kustomization.yaml"] = "resources: [a.yaml]\npatches: [{path: b.yaml}]\n" + more
		files[name+"/a.yaml"], files[name+"/b.yaml"] = head+"books: [{name: first}]", head+"books: [{name: second}]"
	}
	dir := files.writeTo(t, t.TempDir())
	var loads sync.WaitGroup
	for _, root := range []string{"", "", dir} {
		loads.Go(func() {
			for _, name := range []string{"replaces", "merges", "replaces"} {
				got, err := loadAndRender(t, project.Loader{}, project.Input{Dir: dir, Root: root, Kustomize: name}, false)
				if err != nil || strings.Contains(got, "first") != (name == "merges") {
					t.Errorf("%s: got %s, %v", name, got, err)
				}
			}
		})
	}
	loads.Wait()
}

func TestObjectOfAnotherNamespace(t *testing.T) {
	in := project.Input{Dir: inputFiles{"a.yaml": configMapNamed("a, namespace: other")}.writeTo(t, t.TempDir()), Files: []string{"a.yaml"}}
	if _, err := loadAndRender(t, project.Loader{}, in, false); err == nil || !strings.Contains(err.Error(), "anyNamespace: true") {
		t.Errorf("got %v", err)
	}
	in.AnyNamespace = true
	sandboxtest.Must(loadAndRender(t, project.Loader{}, in, false))(t)
}
