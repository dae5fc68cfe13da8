package kustomize

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/base/filescope"
)

func TestDownloads(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved.yaml":
			http.Redirect(w, r, "/good.yaml", http.StatusFound)
		case "/good.yaml":
			_, _ = io.WriteString(w, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fetched}\n")
		case "/unfinished.yaml":
			_, _ = io.WriteString(w, "apiVersion: v1\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case "/silent.yaml":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for _, test := range []struct {
		path    string
		timeout time.Duration
		want    string
	}{
		{"/moved.yaml", downloadTimeout, "name: fetched"},
		{"/absent.yaml", downloadTimeout, "404"},
		{"/silent.yaml?token=hunter2", 50 * time.Millisecond, "/silent.yaml: the download did not finish within 50ms"},
		{"/unfinished.yaml", 50 * time.Millisecond, "/unfinished.yaml: the download did not finish within 50ms"},
	} {
		dir, before := t.TempDir(), http.DefaultTransport
		if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: ['"+server.URL+test.path+"']"), 0o600); err != nil {
			t.Fatal(err)
		}
		built, err := render(&filescope.Scope{}, dir, test.timeout)
		got := string(built)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") || http.DefaultTransport != before {
			t.Errorf("%s: got %q, want %q, no token, and the default transport back", test.path, got, test.want)
		}
	}
}
