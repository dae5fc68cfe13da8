package commit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/source/kustomize"
)

const ciCommit = "c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1"

// checkout is the working directory of a test.
type checkout struct {
	*testing.T
	head string
}

func newCheckout(t *testing.T) *checkout {
	for _, name := range variables {
		t.Setenv(name, "")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Chdir(t.TempDir())
	c := &checkout{T: t}
	c.write("k8s/app.yaml", "one")
	c.write("base/kustomization.yaml", "resources: [../overlay]")
	c.write("overlay/kustomization.yaml", "bases: [../base]")
	c.write("[a].yaml", "one")
	c.write("a.yaml", "one")
	c.write(".gitattributes", "* filter=marks")
	c.git("init")
	c.git("add", ".")
	c.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "First")
	c.head = c.git("rev-parse", "HEAD")
	return c
}

func (c *checkout) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *checkout) write(path, text string) {
	c.must(os.MkdirAll(filepath.Dir(path), 0o700))
	c.must(os.WriteFile(path, []byte(text), 0o700))
}

func (c *checkout) git(args ...string) string {
	c.Helper()
	output, err := exec.CommandContext(c.Context(), "git", args...).CombinedOutput()
	if err != nil {
		c.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (c *checkout) want(commit string, paths ...string) {
	c.Helper()
	if got := Of(c.Context(), paths); got != commit {
		c.Errorf("%q: got %q, want %q", paths, got, commit)
	}
}

func TestOnlyTheInputsOwnChangesMarkTheCommit(t *testing.T) {
	c := newCheckout(t)
	c.write("a.yaml", "two")
	c.want(c.head, "k8s")
	c.want(c.head, "[a].yaml")
	c.want(c.head, "", "oci://example.com/chart", "-", t.TempDir(), "k8s/app.yaml")
	c.want(c.head+"-dirty", "k8s", "a.yaml")
	c.write("k8s/new.yaml", "untracked")
	c.want(c.head+"-dirty", "k8s")

	c.want(c.head, kustomize.Folders("overlay")...)
	c.write("base/more.yaml", "untracked")
	c.want(c.head+"-dirty", kustomize.Folders("overlay")...)
}

func TestTheCheckoutWinsOverTheCI(t *testing.T) {
	c := newCheckout(t)
	outside := t.TempDir()
	c.want("", outside)
	t.Setenv("BUILDKITE_COMMIT", "HEAD")
	c.want("", outside)
	t.Setenv("GIT_COMMIT", ciCommit)
	c.want(ciCommit, outside)
	c.want(ciCommit, "-")
	c.git("init", outside)
	c.want(ciCommit, outside)
	t.Setenv("GIT_DIR", filepath.Join(outside, ".git"))
	c.want(c.head, "k8s")
	t.Setenv("PATH", t.TempDir())
	c.want(ciCommit, "k8s")
}

func TestTheRepositorysConfigRunsNoCommand(t *testing.T) {
	for _, key := range []string{"core.fsmonitor", "filter.marks.clean", "filter.marks.process", "core.hooksPath"} {
		t.Run(key, func(t *testing.T) {
			c := newCheckout(t)
			dir := t.TempDir()
			script, mark := filepath.Join(dir, "post-index-change"), filepath.Join(dir, "ran")
			c.write(script, "#!/bin/sh\ntouch "+mark+"\n")
			if key == "core.hooksPath" {
				script = dir
			}
			c.git("config", key, script)
			c.git("config", "filter.marks.required", "true")
			// Git reads a file again when its time has changed and its size has not.
			c.must(os.Chtimes("k8s/app.yaml", time.Time{}, time.Now().Add(-time.Hour)))
			c.want(c.head, "k8s")
			if _, err := os.Stat(mark); err == nil {
				t.Fatal("the command ran")
			}
			c.git("config", "filter.marks.required", "false")
			_ = exec.CommandContext(t.Context(), "git", "status").Run() // The script is no real filter, so this may fail.
			if _, err := os.Stat(mark); err != nil {
				t.Error("a plain git status does not run the command either, so the case proves nothing")
			}
		})
	}
}
