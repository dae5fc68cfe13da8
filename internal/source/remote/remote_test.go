package remote_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/source/remote"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

func TestFollowsABranchWithTheEnvironmentsCredentials(t *testing.T) {
	server := gitserver.Start(t, gitserver.Options{Username: "ada", Password: "s3cret-token", TLS: true})
	t.Setenv("HOME", t.TempDir())
	t.Setenv("LANDFALL_SOURCE_USERNAME", "ada")
	t.Setenv("LANDFALL_SOURCE_PASSWORD", "s3cret-token")
	t.Setenv("LANDFALL_SOURCE_CA_FILE", server.CAFile)
	for _, url := range []string{server.URL, server.FileURL} {
		source, err := remote.Open(url, remote.Options{Ref: "staging", Auth: remote.AuthFromEnvironment()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = source.Close() })
		for _, content := range []string{"one", "two"} {
			want := server.CommitTo("staging", "Say "+content, map[string]string{"k8s/web.yaml": content})
			id, err := source.Resolve(t.Context())
			if id != want || err != nil {
				t.Fatalf("%s: resolved %q, %v; want %s", url, id, err, want)
			}
			files, err := source.Fetch(t.Context(), id)
			if err != nil {
				t.Fatal(err)
			}
			got, err := os.ReadFile(filepath.Join(files.Dir, "k8s", "web.yaml"))
			if string(got) != content || files.GitCommit() != id || files.Author != gitserver.Author || files.Subject != "Say "+content {
				t.Errorf("%s: got %q, %v in %+v", url, got, err, files.Commit)
			}
			_ = files.Close()
		}
	}
}

func TestBadURLsAndRefs(t *testing.T) {
	for _, c := range []struct{ url, ref, want string }{
		{"./repo", "", "must start with https://"},
		{"git://example.com/repo", "", "must start with https://"},
		{"file://repo", "", "needs a full path"},
		{"https:///repo", "", "no host"},
		{"https://example.com/repo?ref=SECRET", "", "no query"},
		{"https://ada:SECRET/SECRET@example.com/repo", "", "percent-encoded"},
		{"https://ada:123/SECRET@example.com/repo", "", "percent-encoded"},
		{"https://SECRET#SECRET@example.com/repo", "", "no query"},
		{"ada:SECRET@example.com:repo", "", "must start with https://"},
		{"ssh://git:SECRET@example.com/repo", "", "no password"},
		{"git@example.com:--upload-pack=x", "", "repository's path"},
		{"https://example.com/repo", "../../config", "not a valid name"},
		{"oci://ada:SECRET@example.com/app", "", "takes no credentials"},
		{"oci://example.com/App", "", "lower case"},
		{"oci://example.com/app@sha256:12", "", "64 hexadecimal digits"},
		{"oci://example.com/app:", "", "not valid"},
		{"oci://example.com/app", "feature/x", "not valid"},
		{"oci://example.com/app:v1", "v2", "give only one"},
	} {
		source, err := remote.Open(c.url, remote.Options{Ref: c.ref})
		if source != nil || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s at %q: got %v, want %q", c.url, c.ref, err, c.want)
		}
	}
}
