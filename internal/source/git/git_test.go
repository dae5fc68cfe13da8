package git

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

func TestRefs(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *gitserver.Server, open func() *Repository) {
		r, ctx := open(), t.Context()
		wantError(t, errorOf(r.Resolve(ctx, "")), "the repository is empty")
		other := s.CommitTo("team/other", "Start", files{"a": "other"})
		wantError(t, errorOf(r.Resolve(ctx, "")), "default branch does not exist")

		first, second, third := s.Commit(files{"a": "1"}), s.Commit(files{"a": "2"}), s.Commit(files{"a": "3"})
		s.Git("tag", "--annotate", "--message=One", "v1", first)
		s.Git("tag", "light", third)
		s.Git("tag", "main", first)
		for ref, want := range map[string]string{
			"": third, "main": third, "team/other": other, "v1": first, "light": third, "refs/tags/main": first, second: second,
		} {
			if got, err := r.Resolve(ctx, ref); got != want || err != nil {
				t.Errorf("%q is %s, %v; want %s", ref, got, err, want)
			}
		}
		wantFiles(t, open(), first, files{"a": "1"})
		wantFiles(t, open(), second, files{"a": "2"})

		for ref, want := range map[string]string{"team": `no branch or tag "team"`, second[:8]: "all 40 digits"} {
			_, err := r.Resolve(ctx, ref)
			if wantError(t, err, want); !errors.Is(err, ErrNoRef) {
				t.Errorf("%v is not ErrNoRef", err)
			}
		}
		wantError(t, errorOf(r.Head(ctx, "v1")), `no branch "v1"`)
		wantError(t, errorOf(r.Fetch(ctx, strings.Repeat("1", 40))), "the repository has no commit 1111")
	})
}

func randomText(random *rand.Rand, lines int) string {
	var text strings.Builder
	for range lines {
		fmt.Fprintf(&text, "%016x\n", random.Uint64())
	}
	return text.String()
}

func TestFetchFollowsEditsForcePushesAndPacking(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *gitserver.Server, open func() *Repository) {
		r, random := open(), rand.New(rand.NewPCG(1, 2))
		// Similar files make deltas, and these are large enough for a copy of 64 KiB.
		text := randomText(random, 5000)
		history, ids := []files{{"empty": "", "big/a": text, "big/b": text + "b", "ü/x y": "z"}}, []string{}
		ids = append(ids, s.Commit(history[0]))
		for step := range 6 {
			if step%3 == 2 {
				back := random.IntN(len(ids) - 1)
				history, ids = history[:back+1], ids[:back+1]
				s.Git("update-ref", "refs/heads/main", ids[back])
				wantFiles(t, r, ids[back], history[back])
			}
			next, cut := maps.Clone(history[len(history)-1]), random.IntN(len(text))
			next["big/a"], next[fmt.Sprint("new/", step)] = text[:cut]+"edit"+text[cut:], "new"
			history, ids = append(history, next), append(ids, s.Commit(next))
			if step == 4 {
				s.Git("gc", "--quiet", "--prune=now")
			}
			wantFiles(t, r, must(r.Resolve(t.Context(), "")), next)
		}
	})
}

func TestAPollIsOneRequestAndAFetchTakesOnlyTheChange(t *testing.T) {
	t.Parallel()
	s, random := gitserver.Start(t, gitserver.Options{}), rand.New(rand.NewPCG(3, 4))
	var sent atomic.Int64
	r := opened(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		s.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		sent.Add(int64(answer.Body.Len()))
		_, _ = io.Copy(w, answer.Body)
	})+"/repo.git", endpoint.Auth{})
	want := files{"large": randomText(random, 10_000), "small": "1"}
	s.Commit(want)
	id := must(r.Resolve(t.Context(), "main"))
	if s.Requests() != 1 {
		t.Errorf("a poll made %d requests", s.Requests())
	}
	wantFiles(t, r, id, want)
	whole := sent.Swap(0)
	want["small"] = "2"
	wantFiles(t, r, s.Commit(want), want)
	if sent.Load() > whole/20 {
		t.Errorf("the change took %d bytes, and the whole %d", sent.Load(), whole)
	}

	r = opened(t, s.URL, endpoint.Auth{})
	s.Stop()
	first, second := errorOf(r.Resolve(t.Context(), "")), errorOf(r.Resolve(t.Context(), ""))
	if first == nil || second == nil || strings.Contains(first.Error()+second.Error(), "->") {
		t.Errorf("want errors that name no local port, got %v and %v", first, second)
	}
	s.Restart()
	must(r.Resolve(t.Context(), ""))
}

func TestTheStoreDoesNotGrowWithTheCommits(t *testing.T) {
	t.Parallel()
	s := gitserver.Start(t, gitserver.Options{})
	r := opened(t, s.URL, endpoint.Auth{})
	const size = 3 << 20
	for i := range 12 {
		if err := must(r.Fetch(t.Context(), s.Commit(files{"a": strings.Repeat(string(rune('a'+i)), size)}))).Close(); err != nil {
			t.Fatal(err)
		}
		if held := must(r.origin.(*server).store.file.Stat()).Size(); held > spareBytes+4*size {
			t.Fatalf("the store holds %d bytes after %d commits", held, i+1)
		}
	}
	folder := r.origin.(*server).store.folder.Path
	if err := r.Close(); err != nil || !os.IsNotExist(errorOf(os.Stat(folder))) {
		t.Errorf("%s is left, %v", folder, err)
	}
}

func TestWhatCannotBeUsedFailsOnlyItsReader(t *testing.T) {
	t.Parallel()
	s := gitserver.Start(t, gitserver.Options{})
	secret := writeFile(t, filepath.Join(t.TempDir(), "secret"), "secret")
	fetched := must(opened(t, s.URL, endpoint.Auth{}).Fetch(t.Context(), s.Commit(files{
		"base/a": "a", "k8s/a": gitserver.Link("../base/a"), "k8s/out": gitserver.Link(secret),
		"vendor": gitserver.Submodule(strings.Repeat("1", 40)), "logo": "version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 9\n",
	})))
	defer func() { _ = fetched.Close() }()
	if got := must(os.ReadFile(filepath.Join(fetched.Dir, "k8s/a"))); string(got) != "a" {
		t.Errorf("the link gives %q", got)
	}
	for path, want := range map[string]string{
		"k8s/out":  "k8s/out is a link to " + secret + ", which is outside",
		"vendor/x": "vendor is a submodule", "logo": "logo is stored in Git LFS",
	} {
		wantError(t, fetched.Explain(errorOf(os.ReadFile(filepath.Join(fetched.Dir, path)))), want)
	}
}

func TestTreesThatGitWouldNotMake(t *testing.T) {
	t.Parallel()
	s := gitserver.Start(t, gitserver.Options{})
	put := func(kind, content string) string {
		return s.GitWithInput(content, "hash-object", "-w", "--literally", "--stdin", "-t", kind)
	}
	line := func(modeAndName, id string) string {
		hash := must(parseID(id))
		return modeAndName + "\x00" + string(hash[:])
	}
	outside := t.TempDir()
	blob := put("blob", outside)
	folder := put("tree", line("100644 x", blob))
	wide := folder
	for range 8 {
		wide = put("tree", line("40000 a", wide)+line("40000 b", wide)+line("40000 c", wide))
	}
	limits := tree.DefaultLimits()
	limits.Files = 100
	r := must(open(s.FileURL, endpoint.Auth{}, limits))
	for root, want := range map[string]string{
		put("tree", line("40000 ..", folder)):                       `named ".."`,
		put("tree", line("100644 ../x", blob)):                      `named "../x"`,
		put("tree", line("120000 a", blob)+line("40000 a", folder)): "the path a twice",
		put("tree", line("100644 a", folder)):                       "is a tree, not a blob",
		put("tree", "100644 a\x00short"):                            "malformed",
		wide:                                                        "the limit of 100 files",
	} {
		wantInvalid(t, errorOf(r.Fetch(t.Context(), put("commit", "tree "+root+"\n\nOdd\n"))), want)
	}
	wantFiles(t, r, put("commit", "tree "+put("tree", line("40000 .GIT", folder)+line("100644 a", blob))+"\n\nOdd\n"), files{"a": outside})
	if left := must(os.ReadDir(outside)); len(left) > 0 {
		t.Errorf("%v was written outside", left)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	s := gitserver.Start(t, gitserver.Options{})
	text := randomText(rand.New(rand.NewPCG(5, 6)), 1000)
	id := s.Commit(files{"a": text, "b": text, "c": text + "c", "d/e": "e", "d/f": "f"})
	for want, lower := range map[string]func(*tree.Limits){
		"the download is larger than the limit of 2000 bytes":         func(l *tree.Limits) { l.Download = 2000 },
		"the file a is larger than the limit of 2000 bytes":           func(l *tree.Limits) { l.File = 2000 },
		"the unpacked source is larger than the limit of 20000 bytes": func(l *tree.Limits) { l.Unpacked = 20_000 },
		// The pack has the two equal files once.
		"the unpacked source is larger than the limit of 40000 bytes": func(l *tree.Limits) { l.Unpacked = 40_000 },
		"more than the limit of 5 files":                              func(l *tree.Limits) { l.Files = 5 },
		"more than the limit of 4 objects":                            func(l *tree.Limits) { l.Files = 2 },
	} {
		limits := tree.DefaultLimits()
		lower(&limits)
		r := must(open(s.URL, endpoint.Auth{}, limits))
		wantInvalid(t, errorOf(r.Fetch(t.Context(), id)), want)
		_ = r.Close()
	}
}

func TestFoldersNeedNoGitProgram(t *testing.T) {
	s, root := gitserver.Start(t, gitserver.Options{}), t.TempDir()
	first, second := s.Commit(files{"a": "1"}), s.Commit(files{"a": "2"})
	gitIn(t, root, "clone", "--quiet", s.Dir, "my clone")
	gitIn(t, root, "clone", "--quiet", "--shared", s.Dir, "shared")
	gitIn(t, root, "clone", "--quiet", "--depth=1", s.FileURL, "shallow")
	gitIn(t, root+"/my clone", "worktree", "add", "--quiet", "-b", "old", "../linked", first)
	gitIn(t, root, "init", "--quiet", "--object-format=sha256", "sha256")
	writeFile(t, root+"/my clone/a", "not committed")
	t.Setenv("PATH", "")
	for name, want := range map[string]string{"my clone": "2", "my%20clone/.git": "2", "shared": "2", "shallow": "2", "linked": "1"} {
		r := opened(t, "file://"+root+"/"+name, endpoint.Auth{})
		wantFiles(t, r, must(r.Resolve(t.Context(), "")), files{"a": want})
	}
	at := func(name string) *Repository { return opened(t, "file://"+root+"/"+name, endpoint.Auth{}) }
	wantError(t, errorOf(at("").Resolve(t.Context(), "")), "no Git repository")
	wantError(t, errorOf(at("sha256").Resolve(t.Context(), "")), "SHA-256")
	wantError(t, errorOf(at("shallow").IsAncestor(t.Context(), strings.Repeat("1", 40), second)), "shallow clone")
	wantError(t, at("my clone").FastForward(t.Context(), "old", second), "checked out")
}

// BenchmarkFetch is what lies between a webhook and reading landfall.yaml, for a commit that changes one of 5,000 files.
func BenchmarkFetch(b *testing.B) {
	s, random, all := gitserver.Start(b, gitserver.Options{}), rand.New(rand.NewPCG(7, 8)), files{}
	for i := range 5000 {
		all[fmt.Sprintf("apps/%d/%d.yaml", i/5, i)] = randomText(random, 20)
	}
	s.Commit(all)
	for _, url := range []string{s.URL, s.FileURL} {
		b.Run(url[:4], func(b *testing.B) {
			r := opened(b, url, endpoint.Auth{})
			fetch := func() *tree.Tree { return must(r.Fetch(b.Context(), must(r.Resolve(b.Context(), "")))) }
			fetched := fetch()
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				_ = fetched.Close()
				s.Commit(files{"apps/0/0.yaml": randomText(random, 20)})
				b.StartTimer()
				fetched = fetch()
			}
			_ = fetched.Close()
		})
	}
}
