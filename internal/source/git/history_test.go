package git

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

// longHistory gives main more commits than the first fetch of history takes, and returns them newest first.
func longHistory(s *gitserver.Server) []string {
	var script strings.Builder
	for i := range 150 {
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter %s now\ndata 3\n%03d\nM 100644 inline a\ndata 3\n%03d\n", gitserver.Author, i, i)
	}
	s.GitWithInput(script.String(), "fast-import", "--quiet", "--date-format=now")
	return strings.Fields(s.Git("rev-list", "main"))
}

func TestHistory(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *gitserver.Server, open func() *Repository) {
		main := longHistory(s)
		s.Git("branch", "side", main[100])
		s.Git("branch", "stray", main[140])
		side, stray := s.CommitTo("side", "Side", files{"b": "b"}), s.CommitTo("stray", "Stray", files{"c": "c"})
		merge := s.Git("commit-tree", "-m", "Merge\n\nBody", "-p", main[0], "-p", side, side+"^{tree}")
		s.Git("update-ref", "refs/heads/main", merge)
		for _, filters := range []string{"false", "true"} {
			s.Git("config", "uploadpack.allowFilter", filters)
			s.Git("config", "uploadpack.allowReachableSHA1InWant", filters)
			r := open()
			wantFiles(t, r, merge, files{"a": "049", "b": "b"})
			var ids []string
			for _, commit := range must(r.Log(t.Context(), "main", 3)) {
				ids = append(ids, commit.ID+" "+commit.Subject)
			}
			if want := []string{merge + " Merge", main[0] + " 149", main[1] + " 148"}; !slices.Equal(ids, want) {
				t.Errorf("the log is %v, want %v", ids, want)
			}
			wantFiles(t, r, main[1], files{"a": "148"})
			if all := must(r.Log(t.Context(), "", 1000)); len(all) != 151 {
				t.Errorf("the log has %d commits", len(all))
			}
			wantFiles(t, r, main[40], files{"a": "109"})
		}
		s.Git("config", "uploadpackfilter.tree.allow", "false")
		for _, c := range []struct {
			older, newer string
			want         bool
		}{
			{merge, merge, true}, {side, merge, true}, {main[149], merge, true}, {merge, main[3], false}, {stray, merge, false},
			{side, main[0], false}, {strings.Repeat("1", 40), merge, false},
		} {
			if got, err := open().IsAncestor(t.Context(), c.older, c.newer); got != c.want || err != nil {
				t.Errorf("IsAncestor(%s, %s) = %v, %v", c.older, c.newer, got, err)
			}
		}
	})
}

func TestFastForward(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *gitserver.Server, open func() *Repository) {
		r := open()
		first, second, third := s.Commit(files{"a": "1"}), s.Commit(files{"a": "2"}), s.Commit(files{"a": "3"})
		move := func(id, want string) error {
			t.Helper()
			err := r.FastForward(t.Context(), "env/production", id)
			if got := s.Head("env/production"); got != want || (err == nil) != (id == want) {
				t.Errorf("moving to %s: the branch is at %s, want %s; %v", id, got, want, err)
			}
			return err
		}
		wantError(t, move(strings.Repeat("1", 40), ""), "no commit")
		_ = move(first, first)
		s.Git("pack-refs", "--all")
		wantError(t, r.FastForward(t.Context(), "env", first), "cannot move")
		_ = move(second, second)
		_ = move(second, second)
		back := move(first, second)
		fix := s.CommitTo("env/production", "Fix at night", files{"b": "b"})
		if over := move(third, fix); !errors.Is(back, ErrNotFastForward) || !errors.Is(over, ErrNotFastForward) {
			t.Errorf("want ErrNotFastForward, got %v and %v", back, over)
		}
		// The swap itself refuses, whatever was checked before it.
		_, err := run(t.Context(), r, func(ctx context.Context) (bool, error) {
			return true, r.origin.swap(ctx, "refs/heads/env/production", must(parseID(second)), must(parseID(third)))
		})
		if err == nil || s.Head("env/production") != fix {
			t.Errorf("a stale swap gave %v", err)
		}
		s.Git("fsck", "--strict")
	})
}

func TestFastForwardBesideAConcurrentPush(t *testing.T) {
	t.Parallel()
	s := gitserver.Start(t, gitserver.Options{})
	first, second, third := s.Commit(files{"a": "1"}), s.Commit(files{"a": "2"}), s.Commit(files{"a": "3"})
	fix := s.CommitTo("fix", "Fix", files{"b": "b"})
	for _, c := range []struct{ from, pushed, want string }{{first, second, third}, {first, third, third}, {first, fix, fix}, {"", fix, fix}} {
		s.Git("update-ref", "-d", "refs/heads/production")
		if c.from != "" {
			s.Git("branch", "production", c.from)
		}
		push := sync.OnceFunc(func() { s.Git("update-ref", "refs/heads/production", c.pushed) })
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, receivePack) {
				push()
			}
			s.ServeHTTP(w, r)
		})
		err := opened(t, url+"/repo.git", endpoint.Auth{}).FastForward(t.Context(), "production", third)
		if got := s.Head("production"); got != c.want || (err == nil) != (got == third) || err != nil && !errors.Is(err, ErrNotFastForward) {
			t.Errorf("%+v: the branch is at %s; %v", c, got, err)
		}
	}
	writeFile(t, filepath.Join(s.Dir, "hooks", "pre-receive"), "#!/bin/sh\nexit 1\n")
	wantError(t, opened(t, s.URL, endpoint.Auth{}).FastForward(t.Context(), "protected", third), "pre-receive hook declined")
}

func TestFindCheckout(t *testing.T) {
	root := must(filepath.EvalSymlinks(newUser(t)))
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(root))
	wantError(t, errorOf(FindCheckout(t.Context(), root)), "cannot find the Git checkout")
	gitIn(t, root, "init", "--quiet", "--initial-branch=main")
	inner := filepath.Dir(writeFile(t, root+"/deploy/landfall.yaml", ""))
	wantError(t, errorOf(FindCheckout(t.Context(), inner)), "no remote")
	for _, c := range []struct{ command, want string }{
		{"remote add only ../bare.git", "file://" + filepath.Dir(root) + "/bare.git"},
		{"remote add origin work:shop.git", "work:shop.git"},
		{"config url.git@example.com:.insteadOf work:", "git@example.com:shop.git"},
		{"config branch.main.remote only", "file://" + filepath.Dir(root) + "/bare.git"},
	} {
		gitIn(t, root, strings.Fields(c.command)...)
		if got, err := FindCheckout(t.Context(), inner); got != (Checkout{root, c.want}) {
			t.Errorf("after %s: got %+v, %v", c.command, got, err)
		}
	}
}
