package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// tree is a folder's files by their paths.
type tree map[string]string

func chartYAML(name, version string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)
}

func (files tree) writeTo(t *testing.T, root string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(root, name)
		mustDo(t, os.MkdirAll(filepath.Dir(path), 0o700))
		mustDo(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return root
}

func (files tree) archive() []byte {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	writer := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = writer.WriteHeader(&tar.Header{Name: "top/" + name, Size: int64(len(files[name]))})
		_, _ = writer.Write([]byte(files[name]))
	}
	_ = writer.Close()
	_ = zipper.Close()
	return packed.Bytes()
}

func mustDo(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workstation is a user's machine: a home folder that the real Helm and the finder share.
type workstation struct {
	t    *testing.T
	home string
}

func newWorkstation(t *testing.T) workstation { return workstation{t, t.TempDir()} }

func (w workstation) path(name string) string { return filepath.Join(w.home, name) }

func (w workstation) helm(args ...string) {
	w.t.Helper()
	command := exec.CommandContext(w.t.Context(), sandboxtest.Tool(w.t, "helm4"), args...)
	command.Dir, command.Env = w.home, []string{"HOME=" + w.home, "HELM_CONFIG_HOME=" + w.path("helm")}
	output, err := command.CombinedOutput()
	if err != nil {
		w.t.Fatalf("helm %v: %v\n%s", args, err, output)
	}
}

func (w workstation) find(reference string, source Source) (*helmchart.Chart, error) {
	f := newFinder()
	f.cache = digestCache(w.path("cache"))
	f.logins = []string{w.path("helm/registry/config.json"), w.path(".docker/config.json")}
	f.listed = func() (repositoryList, error) { return readRepositoryList(w.path("helm/repositories.yaml")) }
	return f.find(w.t.Context(), reference, source)
}

// finds checks the chart's outline, such as "shop 1.0.0 [db 2.0.0]".
func (w workstation) finds(reference string, source Source, want string) *helmchart.Chart {
	w.t.Helper()
	c, err := w.find(reference, source)
	if err != nil {
		w.t.Fatalf("%s %+v: %v", reference, source, err)
	}
	if outline(c) != want {
		w.t.Errorf("%s %+v: got %s, want %s", reference, source, outline(c), want)
	}
	return c
}

// fails checks the error's text, and that it has none of the tests' passwords, which all have "sesame" in them.
func (w workstation) fails(reference string, source Source, want string) (isInputError bool) {
	w.t.Helper()
	_, err := w.find(reference, source)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
		w.t.Errorf("%s %+v: got %v, want %q", reference, source, err, want)
	}
	return errors.Is(err, kube.ErrInvalid)
}

// refuses is fails for a mistake of the user's.
func (w workstation) refuses(reference string, source Source, want string) {
	w.t.Helper()
	if !w.fails(reference, source, want) {
		w.t.Errorf("%s: %q is not an input error", reference, want)
	}
}

func outline(c *helmchart.Chart) string {
	text := c.Name() + " " + c.Metadata.Version
	for _, subchart := range c.Dependencies() {
		text += " [" + outline(subchart) + "]"
	}
	return text
}

func TestPackagingKeepsTheDigest(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	files := tree{
		"Chart.yaml":             "# Note\n" + chartYAML("shop", "1.0.0") + "dependencies: [{name: db, version: 2.x, import-values: [a]}]\n",
		"Chart.lock":             "dependencies: [{name: db, version: 2.0.0}]\ngenerated: 2020-01-01T00:00:00.5+01:00\n",
		"values.yaml":            "\uFEFFa: 1\r\n",
		"values.schema.json":     "{}",
		"templates/a.yaml":       "a",
		"files/logo":             "\xff\xfe\x00",
		".helmignore":            "*.bak\nnotes/\n",
		"old.bak":                "ignored",
		"notes/todo":             "ignored",
		"charts/db/Chart.yaml":   chartYAML("db", "2.0.0"),
		"charts/db/crds/a.yaml":  "a",
		"charts/cache-3.0.0.tgz": string(tree{"Chart.yaml": "name: cache\nversion: 3.0.0", "requirements.yaml": "dependencies: []"}.archive()),
	}
	const want = "shop 1.0.0 [cache 3.0.0] [db 2.0.0]"
	folder := w.finds(files.writeTo(t, w.path("shop")), Source{}, want)
	sent := sandboxtest.Must(unpack(sandboxtest.Must(pack(folder))(t)))(t)
	if digestOf(sent) != digestOf(folder) {
		t.Error("pack changed the digest")
	}
	for name, text := range files {
		changed := maps.Clone(files)
		changed[name] = map[bool]string{true: text + "description: new\n", false: text + "\n"}[strings.HasSuffix(name, "Chart.yaml")]
		differs := digestOf(w.finds(changed.writeTo(t, t.TempDir()), Source{}, want)) != digestOf(folder)
		matters := text != "ignored" && name != "Chart.lock" && !strings.HasSuffix(name, ".tgz")
		if differs != matters {
			t.Errorf("a change to %s changed the digest: %t", name, differs)
		}
	}
	w.helm("package", "shop")
	if digestOf(w.finds(w.path("shop-1.0.0.tgz"), Source{}, want)) != digestOf(folder) {
		t.Error("helm package changed the digest")
	}
}

func TestAFolderInUTF16ReadsLikeACleanOne(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	clean := tree{"Chart.yaml": chartYAML("shop", "1.0.0"), "values.yaml": "a: é\n", "templates/a.yaml": "a: é",
		"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/values.yaml": "b: 1"}
	wide := tree{}
	for name, text := range clean {
		wide[name] = sandboxtest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t)
	}
	const want = "shop 1.0.0 [db 1.0.0]"
	if digestOf(w.finds(wide.writeTo(t, t.TempDir()), Source{}, want)) != digestOf(w.finds(clean.writeTo(t, t.TempDir()), Source{}, want)) {
		t.Error("the charts differ")
	}
}

func TestAFolderFollowsLinks(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	tree{"shop/Chart.yaml": chartYAML("shop", "1.0.0"), "shop/charts/.keep": "", "db/Chart.yaml": chartYAML("db", "2.0.0")}.writeTo(t, w.home)
	mustDo(t, os.Symlink("../../db", w.path("shop/charts/db")))
	w.finds(w.path("shop"), Source{}, "shop 1.0.0 [db 2.0.0]")

	mustDo(t, os.Symlink("nowhere", w.path("shop/broken")))
	w.refuses(w.path("shop"), Source{}, "cannot read broken: no such file")
	tree{".helmignore": "broken"}.writeTo(t, w.path("shop"))
	w.finds(w.path("shop"), Source{}, "shop 1.0.0 [db 2.0.0]")

	mustDo(t, os.Symlink("..", w.path("shop/charts/again")))
	w.refuses(w.path("shop"), Source{}, "charts/again is a link to a folder that contains it")
}

func TestAWrongReferenceNamesItsCause(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	whole := tree{"Chart.yaml": chartYAML("shop", "1.0.0")}.archive()
	tree{
		"deploy/shop/Chart.yaml": chartYAML("shop", "1.0.0"),
		"library/Chart.yaml":     chartYAML("common", "1.0.0") + "type: library",
		"future/Chart.yaml":      "apiVersion: v3\nname: a\nversion: 1.0.0",
		"nameless/Chart.yaml":    "version: 1.0.0",
		"plain/app.yaml":         "kind: Pod",
		"cut.tgz":                string(whole[:len(whole)/2]),
		"helm/repositories.yaml": "repositories: [{name: stable, url: 'http://127.0.0.1:1'}]",
	}.writeTo(t, w.home)
	for reference, want := range map[string]string{
		"":                                   "no chart was named",
		w.path("deploy/shpo"):                fmt.Sprintf("no such file or folder; did you mean %q?", w.path("deploy/shop")),
		w.path("deploy"):                     "no Chart.yaml; did you mean " + w.path("deploy/shop"),
		w.path("plain"):                      "no Chart.yaml, so it is not a chart",
		w.path("plain/app.yaml"):             "not a chart's archive",
		w.path("deploy/shop/Chart.yaml"):     "name the chart's folder",
		w.path("library"):                    "it is a library chart",
		w.path("future"):                     `apiVersion "v3"`,
		w.path("nameless"):                   "name is required",
		w.path("cut.tgz"):                    "the archive cannot be read",
		"nginx":                              "add --repo URL",
		"stabel/nginx":                       `no repository "stabel"; did you mean "stable/nginx"?`,
		"s3://bucket/a.tgz":                  "must start with https://",
		"https://me:sesa/me-sesame@host/a":   "chart https://host/a: the URL is not valid",
		"oci://me:sesame@127.0.0.1:1/a":      "takes no credentials",
		"oci://127.0.0.1:1":                  "want oci://HOST/NAME",
		"oci://127.0.0.1:1/a@sha256:123":     "64 hexadecimal digits",
		"oci://127.0.0.1:1/a@sha256:../../a": "64 hexadecimal digits",
		"oci://127.0.0.1:1/a:^1":             "give a range with --version",
	} {
		w.refuses(reference, Source{}, want)
	}
	w.refuses(w.path("deploy/shop"), Source{Version: "2.x"}, `its version is 1.0.0, which does not match "2.x"`)
	w.refuses(w.path("deploy/shop"), Source{Repo: "http://127.0.0.1:1"}, "give only the chart's name")
	w.refuses("shop", Source{Repo: "me:sesame@host/charts"}, "repository host/charts: the URL must start with")
	tree{"helm/repositories.yaml": "repositories:\n- password: *sesame\n"}.writeTo(t, w.home)
	w.refuses("stable/nginx", Source{}, "not a valid list of repositories")
}

func TestAnArchiveIsBounded(t *testing.T) {
	t.Parallel()
	third := string(tree{"Chart.yaml": chartYAML("a", "1.0.0"), "zeros": string(make([]byte, maxChartBytes/3+1))}.archive())
	many, nested := tree{}, tree{}
	for i := range maxChartFiles + 1 {
		many[fmt.Sprint(i)] = ""
	}
	for range maxArchiveDepth + 1 {
		nested = tree{"charts/a.tgz": string(nested.archive())}
	}
	for want, files := range map[string]tree{
		"limit of 100 MiB":     {"charts/a.tgz": third, "charts/b.tgz": third, "charts/c.tgz": third},
		"limit of 20000 files": many,
		"deeper than":          nested,
		"longer than":          {strings.Repeat("a/", maxPathBytes) + "a": ""},
		"parent directory":     {"../../a": ""},
	} {
		_, err := unpack(files.archive())
		if !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestChoosingAVersion(t *testing.T) {
	t.Parallel()
	available := []string{"1.2.0", "1.10.0", "2.0.0-rc.1", "1.2.3+b", "1.2.3+a", "v0.9.0", "nightly"}
	for wanted, want := range map[string]string{
		"": "1.10.0", "^1": "1.10.0", "~1.2": "1.2.3+b", "1.2": "1.2.3+b", "1.2.3+a": "1.2.3+a", "0.9.0": "v0.9.0", "v1.2.0": "1.2.0",
		">=1 <1.2.1": "1.2.0", ">0.0.0-0": "2.0.0-rc.1", "2.0.0-rc.1": "2.0.0-rc.1",
		"2.x":    `no version matches "2.x"; the newest is 1.10.0, or the prerelease 2.0.0-rc.1`,
		"latest": `"latest" is neither a version nor a range, such as 1.2.3 or ^1.2`,
	} {
		got, err := chooseVersion(available, wanted)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", wanted, got, want)
		}
	}
	_, err := chooseVersion([]string{"1.0.0-a", "1.0.0-b"}, "")
	if err == nil || !strings.Contains(err.Error(), "prerelease; ask for one by name, such as the newest, 1.0.0-b") {
		t.Errorf("with only prereleases, got %v", err)
	}
}

func TestHelmsVariablesSayWhereItsFilesAre(t *testing.T) {
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG"} {
		t.Setenv(name, "")
	}
	t.Setenv("HELM_CONFIG_HOME", "/helm")
	t.Setenv("DOCKER_CONFIG", "/docker")
	files := func() string { return repositoryListFile() + " " + strings.Join(loginFiles(), " ") }
	if files() != "/helm/repositories.yaml /helm/registry/config.json /docker/config.json" {
		t.Error(files())
	}
	t.Setenv("HELM_REPOSITORY_CONFIG", "/list")
	t.Setenv("HELM_REGISTRY_CONFIG", "/logins")
	if files() != "/list /logins /docker/config.json" {
		t.Error(files())
	}
}
