package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/kube"
)

// build writes one entry a line: "folder/", "link -> target", "copy = file", or a file that holds its own name.
func build(t *testing.T, limits Limits, script string) (*Tree, error) {
	t.Helper()
	w, err := NewWriter(limits)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Discard()
	for line := range strings.SplitSeq(script, "\n") {
		if name, target, isLink := strings.Cut(line, " -> "); isLink {
			err = w.Link(name, target)
		} else if name, earlier, isCopy := strings.Cut(line, " = "); isCopy {
			err = w.Copy(name, earlier)
		} else if strings.HasSuffix(line, "/") {
			err = w.Folder(line)
		} else {
			err = w.File(line, int64(len(line)), strings.NewReader(line))
		}
		if err != nil {
			return nil, err
		}
	}
	built, err := w.Finish(Commit{})
	if err == nil {
		t.Cleanup(func() { _ = built.Close() })
	}
	return built, err
}

func TestLinks(t *testing.T) {
	for _, c := range []struct{ script, read, want string }{
		{"a/f\nb/l -> ../a/f", "b/l", "a/f"},
		{"l -> m/f\nm -> n\nn -> a/\na/f", "l", "a/f"},
		{"a/b/\na/f\nf\nd -> a/b\nl -> d/../f", "l", "a/f"},
		{"f\na/top -> ..", "a/top/a/top/f", "f"},
		{"./a/f\nc = ./a/f", "c", "./a/f"},
		{"f\nunused -> /etc/passwd", "f", "f"},
		{"l -> absent", "l", "no such file"},
		{".git/config\nl -> .git/config", "l", "no such file"},
		{"a/l -> /etc/passwd", "a/l", "a/l is a link to /etc/passwd, which is outside the source"},
		{"a/l -> ../../x", "a/l/y", "a/l is a link to ../../x, which is outside the source"},
		{"a/top -> ..\nl -> a/top/..", "l", "l is a link to a/top/.., which is outside the source"},
		{"l -> absent/../..", "l", "outside the source"},
		{"l -> m\nm -> /", "l", "l is a link to m, which is outside the source"},
		{"l -> m\nm -> l/x", "l", "leads into a loop"},
		{"l -> ", "l", "not a path"},
		{"l -> /\nc = l/etc/passwd\nd = ../x", "c", "c is a hard link to l/etc/passwd"},
		{"c = /etc/passwd\nl -> c", "l", "l is a link to c, and c is a hard link"},
		{"a/out -> /\nb -> a", "b/out", "a/out is a link to /"},
	} {
		built, err := build(t, DefaultLimits(), c.script)
		if err != nil {
			t.Errorf("%q: %v", c.script, err)
			continue
		}
		got, err := os.ReadFile(built.Dir + "/" + c.read)
		if err == nil && string(got) != c.want || err != nil && (!strings.Contains(built.Explain(err).Error(), c.want) || len(c.want) < 9) {
			t.Errorf("%q: reading %s gives %q, %v; want %q", c.script, c.read, got, built.Explain(err), c.want)
		}
	}
}

func TestExplainLeavesOtherErrors(t *testing.T) {
	built, _ := build(t, DefaultLimits(), "web -> /etc")
	for _, text := range []string{"k8s/web.yaml:3: bad indentation", "release web: k8s/web/a.yaml does not exist", "the cobweb"} {
		if got := built.Explain(errors.New(text)); got.Error() != text {
			t.Errorf("got %v", got)
		}
	}
}

func TestRefusedEntries(t *testing.T) {
	limits := Limits{Unpacked: 2100, File: 1000, Files: 5}
	long := func(letter string, length int) string { return strings.Repeat(letter, length) }
	folder := long("a", 250) + "/" + long("b", 250) + "/"
	for script, want := range map[string]string{
		"../x":                    "leads out",
		"a/../../x":               "leads out",
		"/x":                      "leads out",
		"a\na":                    "the path a twice",
		"a\na/b":                  "the path a twice",
		"l -> /\nl/x":             "the path l twice",
		"l -> a\nl -> b":          "the path l twice",
		"a\x00b":                  "no file can have the name",
		long("a", 300):            "no file can have the name",
		long("a/", 600):           "larger than the limit of 1024 bytes",
		long("./", 500) + "a":     "larger than the limit of 1000 bytes",
		"a/b/c/d/e/f":             "the limit of 5 files",
		long(".git/a\n", 5) + "a": "the limit of 5 files",
		folder + long("./", 240) + "c\nd = " + folder + "c\ne = d": "the unpacked source is larger than the limit of 2100 bytes",
	} {
		if _, err := build(t, limits, script); !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", script, err, want)
		}
	}
}

// checkConfined has the system resolve every link, whatever we made of it.
func checkConfined(t *testing.T, script string) {
	built, err := build(t, Limits{Unpacked: 1 << 20, File: 1 << 20, Files: 100}, script)
	if err != nil {
		return
	}
	_ = filepath.WalkDir(built.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if end, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(end+"/", built.Dir+"/") {
			t.Errorf("%q: %s leads to %s", script, path, end)
		}
		return nil
	})
}

func TestRandomLinksStayInside(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		script := "d/e/f"
		for _, name := range []string{"a", "b", "c"} {
			script += fmt.Sprintf("\n%s%s -> %s", pick("", "d/", "d/e/"), name, pick("..", ".", "a", "d", ""))
			for range random.IntN(4) {
				script += "/" + pick("..", "..", "a", "b", "c", "d", "e")
			}
		}
		checkConfined(t, script)
	}
}

func TestGitCommit(t *testing.T) {
	for commit, want := range map[Commit]string{{ID: "abc"}: "abc", {ID: "sha256:1"}: "", {ID: "sha256:1", Revision: "abc"}: "abc"} {
		if got := commit.GitCommit(); got != want {
			t.Errorf("%+v: got %q", commit, got)
		}
	}
}
