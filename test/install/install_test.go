package install

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
	"github.com/landfall-dev/landfall/test/env/toolbox"
)

const module = "github.com/landfall-dev/landfall"

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkout(t *testing.T) string { return sandboxtest.Must(toolbox.Root())(t) }

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	return sandboxtest.Must(os.ReadFile(filepath.Join(path...)))(t)
}

// run returns a command's standard output. Every build here is static and untrimmed, to share the other tests' cache.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "GOWORK=off"}, env), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func deploysTheDemo(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	cluster, dir := sandboxtest.Shared(t), t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(checkout(t), "demo", "shop"))))
	namespace := cluster.Namespace(t)
	out := run(t, dir, append(env, "KUBECONFIG="+cluster.Kubeconfig()), program,
		append(args, "apply", "-n", namespace, "--release", "shop", "-f", ".", "--settle=0", "-o", "json")...)
	var result struct{ Verdict string }
	if json.Unmarshal([]byte(out), &result) != nil || result.Verdict != "healthy" {
		t.Fatalf("got %s", out)
	}
	if ready := cluster.Kubectl(t, "", "get", "-n", namespace, "deployment/web", "-o", "jsonpath={.status.readyReplicas}"); ready == "" {
		t.Error("no pod is ready")
	}
}

func TestArchive(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	dist, unpacked, plugins := t.TempDir(), t.TempDir(), t.TempDir()
	run(t, checkout(t), nil, "go", "run", "./hack/dist", "-trimpath=false", "-version", "v1.2.3",
		"-platforms", runtime.GOOS+"/"+runtime.GOARCH, "-url", "https://example.com/v1.2.3/", "-out", dist)

	name := fmt.Sprintf("landfall_v1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	sum := fmt.Sprintf("%x", sha256.Sum256(read(t, dist, name)))
	if got := string(read(t, dist, "checksums.txt")); got != sum+"  "+name+"\n" {
		t.Errorf("checksums.txt holds %q; the archive's sum is %s", got, sum)
	}
	var krew struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
				URI, SHA256, Bin string
			}
		}
	}
	check(t, yaml.Unmarshal(read(t, dist, "landfall.yaml"), &krew))
	want := fmt.Sprintf("{v1.2.3 [{{{%s %s}} https://example.com/v1.2.3/%s %s landfall}]}", runtime.GOOS, runtime.GOARCH, name, sum)
	if got := fmt.Sprint(krew.Spec); got != want {
		t.Fatalf("the krew manifest says\n%s, want\n%s", got, want)
	}

	run(t, unpacked, nil, "tar", "-xzf", filepath.Join(dist, name))
	program := filepath.Join(unpacked, krew.Spec.Platforms[0].Bin)
	if !bytes.Equal(read(t, unpacked, "LICENSE"), read(t, checkout(t), "LICENSE")) {
		t.Error("the archive has another licence")
	}
	info := sandboxtest.Must(buildinfo.ReadFile(program))(t)
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		t.Errorf("the program is not static: %v", info.Settings)
	}
	if got := run(t, unpacked, nil, program, "version"); !strings.HasPrefix(got, "landfall v1.2.3 ") {
		t.Errorf("version: %s", got)
	}
	deploysTheDemo(t, nil, program)

	check(t, os.Symlink(program, filepath.Join(plugins, "kubectl-landfall"))) // as krew does
	kubectl, env := sandboxtest.Tool(t, "kubectl"), []string{"PATH=" + plugins}
	if got := run(t, plugins, env, kubectl, "landfall", "apply", "--help"); !strings.Contains(got, "kubectl landfall apply") {
		t.Errorf("the plugin's help does not use its name:\n%s", got)
	}
	deploysTheDemo(t, env, kubectl, "landfall")
}

func TestGoInstallFromGit(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	repository, fetched, bin := t.TempDir(), t.TempDir(), t.TempDir()
	git := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	run(t, repository, git, "git", "init", "--bare")
	snapshot := []string{"--git-dir", repository, "--work-tree", checkout(t), "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	run(t, checkout(t), git, "git", append(snapshot, "add", "--all")...)
	// The same tree gets the same version, and so a second run finds its packages in the build cache.
	dated := append(git, "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
	run(t, checkout(t), dated, "git", append(snapshot, "commit", "-m", "snapshot")...)

	// The clone goes to a module cache of its own. The build must use the ordinary one, or it would compile every
	// dependency again under a new path, so it gets the module from the first as a proxy.
	var download struct{ Version string }
	check(t, json.Unmarshal([]byte(run(t, bin, append(git, "GOMODCACHE="+fetched, "GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off"),
		"go", "mod", "download", "-modcacherw", "-json", module+"@HEAD")), &download))
	cache := run(t, bin, nil, "go", "env", "GOMODCACHE")
	t.Cleanup(func() {
		left, _ := filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", download.Version+".*"))
		versions := filepath.Join(cache, "cache", "download", module, "@v", "list")
		for _, path := range append(left, versions, filepath.Join(cache, module+"@"+download.Version)) {
			check(t, os.RemoveAll(path))
		}
	})
	// The second proxy holds the dependencies, so no server is asked about a module that is not published.
	run(t, checkout(t), nil, "go", "mod", "graph") // fetches the go.mod files that a build leaves unread
	proxies := "file://" + filepath.Join(fetched, "cache", "download") + ",file://" + filepath.Join(cache, "cache", "download")
	run(t, bin, append(git, "GOBIN="+bin, "GOPROXY="+proxies, "GONOPROXY=none", "GOSUMDB=off"),
		"go", "install", "-modcacherw", "-ldflags=-s -w", module+"/cmd/landfall@"+download.Version)

	program := filepath.Join(bin, "landfall")
	if got := run(t, bin, nil, program, "version"); !strings.HasPrefix(got, "landfall "+download.Version+" ") {
		t.Errorf("version: %s, want %s", got, download.Version)
	}
	deploysTheDemo(t, nil, program)
}

func TestAnotherModuleImportsTheLibrary(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	root, dir := checkout(t), t.TempDir()
	imports := "package main\n"
	for _, name := range strings.Fields("drain feed graph health helm kube manifest podio release rollout") {
		imports += fmt.Sprintf("import _ %q\n", module+"/"+name)
	}
	for name, content := range map[string][]byte{
		"go.mod":     fmt.Appendf(nil, "module example.com/user\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root),
		"go.sum":     read(t, root, "go.sum"),
		"main.go":    read(t, root, "examples", "tour", "main.go"),
		"app.yaml":   read(t, root, "examples", "tour", "app.yaml"),
		"imports.go": []byte(imports),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	run(t, dir, nil, "go", "build", "-mod=mod", "-ldflags=-s -w", "-o", "user")

	linked := sandboxtest.Must(buildinfo.ReadFile(filepath.Join(dir, "user")))(t).String()
	if !strings.Contains(linked, "k8s.io/client-go") {
		t.Fatalf("the program lists no dependencies:\n%s", linked)
	}
	required := string(read(t, dir, "go.mod"))
	for _, heavy := range []string{"nats-io/", "twmb/franz-go", "spf13/cobra"} {
		if strings.Contains(linked+required, heavy) {
			t.Errorf("a user of the library needs %s", heavy)
		}
	}
}
