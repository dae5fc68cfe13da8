package git

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

type files = map[string]string

// must ends the test by a panic, since a call's two results cannot be passed beside t.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func opened(t testing.TB, url string, auth endpoint.Auth) *Repository {
	t.Helper()
	r, err := Open(url, auth)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// eachTransport runs a test on a new repository over each of HTTP, SSH and file://.
func eachTransport(t *testing.T, test func(t *testing.T, s *gitserver.Server, open func() *Repository)) {
	t.Parallel()
	for _, transport := range []string{"http", "ssh", "file"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			s := gitserver.Start(t, gitserver.Options{})
			url, auth := s.URL, endpoint.Auth{}
			switch transport {
			case "file":
				url = s.FileURL
			case "ssh":
				host := startSSH(t)
				url, auth = "ssh://git@"+host.address+s.Dir, host.auth
			}
			test(t, s, func() *Repository { return opened(t, url, auth) })
		})
	}
}

func wantFiles(t *testing.T, r *Repository, id string, want files) {
	t.Helper()
	fetched, err := r.Fetch(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = fetched.Close() }()
	got := files{}
	err = fs.WalkDir(os.DirFS(fetched.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got[path] = string(must(os.ReadFile(filepath.Join(fetched.Dir, path))))
		}
		return err
	})
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("the files of %s: %v\n%s", id, err, diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func wantInvalid(t *testing.T, err error, want string) {
	t.Helper()
	if wantError(t, err, want); !errors.Is(err, kube.ErrInvalid) {
		t.Errorf("%v would be taken for an outage", err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func gitIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, gitserver.Environment()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// newUser gives the test a home folder of its own, and takes away the credentials of whoever runs it.
func newUser(t *testing.T) (home string) {
	home = t.TempDir()
	for _, name := range []string{
		"SSH_AUTH_SOCK", "GH_TOKEN", "GITHUB_TOKEN", "CI_JOB_TOKEN", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_SSL_CAINFO", "GIT_CONFIG_COUNT",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	return home
}
