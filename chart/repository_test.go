package chart

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func serveOnLoopback(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func withPassword(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "me" || password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (files tree) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, exists := files[strings.TrimPrefix(r.URL.Path, "/")]
	if !exists {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = io.WriteString(w, text)
}

var shopArchive = string(tree{"Chart.yaml": chartYAML("shop", "1.0.0")}.archive())

func shopIndex(url string) string {
	return fmt.Sprintf("entries:\n  shop:\n  - {version: 1.0.0, digest: '%x', urls: [%q]}\n", sha256.Sum256([]byte(shopArchive)), url)
}

// packageCharts has Helm package charts, each given as "NAME VERSION", into the folder site.
func (w workstation) packageCharts(charts ...string) {
	w.t.Helper()
	args := []string{"package", "--destination", "site"}
	for _, chart := range charts {
		name, version, _ := strings.Cut(chart, " ")
		args = append(args, tree{"Chart.yaml": chartYAML(name, version)}.writeTo(w.t, w.t.TempDir()))
	}
	w.helm(args...)
}

// publish makes a repository with Helm, and adds it to Helm's list as "team".
func (w workstation) publish(charts ...string) (url string, downloads *atomic.Int32) {
	w.t.Helper()
	w.packageCharts(charts...)
	w.helm("repo", "index", "site")
	downloads = new(atomic.Int32)
	files := http.StripPrefix("/charts", http.FileServer(http.Dir(w.path("site"))))
	url = serveOnLoopback(w.t, withPassword(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			downloads.Add(1)
		}
		files.ServeHTTP(response, r)
	}))).URL + "/charts"
	w.helm("repo", "add", "team", url, "--username", "me", "--password", "open-sesame")
	return url, downloads
}

func TestARepositoryMadeByHelm(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	url, downloads := w.publish("shop 1.0.0", "shop 1.1.0+build.7", "shop 2.0.0-rc.1", "db 3.0.0")
	w.finds("team/shop", Source{}, "shop 1.1.0+build.7")
	w.finds("team/shop", Source{Version: "~1.0"}, "shop 1.0.0")
	w.finds("shop", Source{Repo: url + "/", Version: ">=2.0.0-0"}, "shop 2.0.0-rc.1")
	w.finds(url+"/db-3.0.0.tgz", Source{}, "db 3.0.0")
	w.refuses("team/shpo", Source{}, `it has no chart "shpo"; did you mean "shop"?`)
	w.refuses("team/db", Source{Version: "4.0.0"}, "the newest is 3.0.0")
	w.refuses(url+"/", Source{}, "give its URL with --repo")
	w.refuses("shop", Source{Repo: url + "/other"}, "index.yaml: the server answered 404")

	stranger := newWorkstation(t)
	login := func(password string) string { return strings.Replace(url, "//", "//me:"+password+"@", 1) }
	stranger.refuses("shop", Source{Repo: url}, "401 Unauthorized; give credentials")
	stranger.refuses("shop", Source{Repo: login("wrong-sesame")}, "401 Unauthorized; check")
	stranger.refuses(login("open-sesame")+"/none.tgz?token=sesame", Source{}, "404")
	stranger.finds("db", Source{Repo: login("open-sesame")}, "db 3.0.0")

	downloadsFor := func(what string, want int32) {
		t.Helper()
		downloads.Store(0)
		stranger.finds("db", Source{Repo: login("open-sesame")}, "db 3.0.0")
		if downloads.Load() != want {
			t.Errorf("with %s, got %d downloads", what, downloads.Load())
		}
	}
	downloadsFor("a cached copy", 0)
	cached := sandboxtest.Must(filepath.Glob(stranger.path("cache/*")))(t)
	mustDo(t, os.WriteFile(cached[0], []byte(shopArchive), 0o600))
	downloadsFor("a damaged copy", 1)
	downloadsFor("a repaired copy", 0)
	mustDo(t, os.RemoveAll(stranger.path("cache")))
	tree{"cache": "a file is in the way"}.writeTo(t, stranger.home)
	downloadsFor("no cache", 1)

	tree{"site/db-3.0.0.tgz": shopArchive}.writeTo(t, w.home)
	w.fails("team/db", Source{}, "the download has the digest")
}

func TestCredentialsStayAtTheirOrigin(t *testing.T) {
	t.Parallel()
	var seen atomic.Value
	other := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hop" {
			http.Redirect(w, r, "/shop.tgz", http.StatusFound)
			return
		}
		seen.Store(r.Header.Get("Authorization") + r.Referer() + r.URL.RawQuery)
		// Some object stores label an archive so.
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, shopArchive)
	}))
	mux := http.NewServeMux()
	mux.Handle("/", tree{"linked/index.yaml": shopIndex(other.URL + "/shop.tgz"), "moved/index.yaml": shopIndex("shop.tgz")})
	mux.Handle("/moved/shop.tgz", http.RedirectHandler(other.URL+"/hop", http.StatusFound))
	home := serveOnLoopback(t, withPassword(mux))
	for _, c := range []struct {
		path            string
		passAll, isSent bool
	}{{"linked", false, false}, {"linked", true, true}, {"moved", false, false}, {"moved", true, false}} {
		w := newWorkstation(t)
		tree{"helm/repositories.yaml": fmt.Sprintf(
			"repositories: [{name: team, url: '%s/%s?key=a', username: me, password: open-sesame, pass_credentials_all: %t}]",
			home.URL, c.path, c.passAll)}.writeTo(t, w.home)
		w.finds("team/shop", Source{}, "shop 1.0.0")
		if (seen.Load() != "") != c.isSent {
			t.Errorf("%+v: the other server got %q", c, seen.Load())
		}
	}
}

func TestARepositoryWithItsOwnCertificates(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.Handle("/", tree{"index.yaml": shopIndex("shop.tgz"), "shop.tgz": shopArchive})
	mux.Handle("/plain.tgz", http.RedirectHandler(serveOnLoopback(t, mux).URL+"/shop.tgz", http.StatusFound))
	server := httptest.NewUnstartedServer(mux)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	w := newWorkstation(t)
	key := sandboxtest.Must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))(t)
	tree{
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}.writeTo(t, w.home)
	list := func(settings string) {
		text := fmt.Sprintf("repositories: [{name: team, url: %q, %s}]", server.URL, strings.ReplaceAll(settings, "~", w.home))
		tree{"helm/repositories.yaml": text}.writeTo(t, w.home)
	}
	list("certFile: ~/cert, keyFile: ~/key")
	w.fails("team/shop", Source{}, "certificate signed by unknown authority")
	list("caFile: ~/cert")
	w.fails("team/shop", Source{}, "index.yaml: ")
	list("caFile: ~/key")
	w.refuses("team/shop", Source{}, "has no certificate")
	list("certFile: ~/cert, keyFile: ~/key, insecure_skip_tls_verify: true")
	w.finds("team/shop", Source{}, "shop 1.0.0")
	list("certFile: ~/cert, keyFile: ~/key, caFile: ~/cert")
	w.finds("team/shop", Source{}, "shop 1.0.0")
	w.fails(server.URL+"/plain.tgz", Source{}, "redirected from HTTPS to plain HTTP")
}

func TestADownloadIsBoundedAndRetried(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int32
	mux := http.NewServeMux()
	mux.Handle("/circle.tgz", http.RedirectHandler("/circle.tgz", http.StatusFound))
	mux.HandleFunc("/endless.tgz", func(w http.ResponseWriter, _ *http.Request) {
		zeros := make([]byte, 1<<20)
		for err := error(nil); err == nil; {
			_, err = w.Write(zeros)
		}
	})
	mux.HandleFunc("/busy.tgz", func(w http.ResponseWriter, _ *http.Request) {
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, shopArchive)
	})
	url, w := serveOnLoopback(t, mux).URL, newWorkstation(t)
	w.fails(url+"/circle.tgz", Source{}, "redirected more than 10 times")
	w.refuses(url+"/endless.tgz", Source{}, "larger than the limit of 100 MiB")
	w.finds(url+"/busy.tgz", Source{}, "shop 1.0.0")
}

func TestAnInterruptEndsADownload(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "oci"} {
		interrupted := errors.New("interrupted")
		ctx, interrupt := context.WithCancelCause(t.Context())
		server := serveOnLoopback(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			interrupt(interrupted)
			<-r.Context().Done()
		}))
		f := newFinder()
		f.listed = func() (repositoryList, error) { return nil, nil }
		_, err := f.find(ctx, scheme+"://"+server.Listener.Addr().String()+"/shop", Source{})
		if err != interrupted {
			t.Errorf("%s: got %v", scheme, err)
		}
	}
}

var indexLayouts = map[string]string{
	"Helm's": "apiVersion: v1\nentries:\n  a:\n  - description: |\n      shop:\n\n      - version: 9.0.0\n    version: 8.0.0\n" +
		"  shop:\n  - urls:\n    - a.tgz\n    version: 1.0\n  z:\n  - version: 7.0.0\ngenerated: now\n",
	"indented, from Windows": "\uFEFF---\r\nentries:\r\n# a\r\n    shop:\r\n        - version: '1.0'\r\n          urls: [a.tgz]\r\n",
	"quoted":                 "entries:\n  a: []\n  \"shop\":\n  - {version: 1.0, urls: [a.tgz]}\n",
	"with anchors":           "entries:\n  a:\n  - urls: &u [a.tgz]\n  shop:\n  - {version: 1.0, urls: *u}\n",
	"with holes":             "entries:\n  shop:\n  -\n  - {version: 2.0.0}\n  - {version: 1.0, urls: [a.tgz]}",
	"with a stray return":    "entries:\n  shop:\n  - version: 1.0\n\r    urls: [a.tgz]\n",
	"with a Unicode break":   "entries:\n  shop:\n  - version: 1.0\n\u2028    urls: [a.tgz]\n",
	"JSON":                   `{"entries": {"shop": [{"version": "1.0", "urls": ["a.tgz"]}]}}`,
}

func TestAnIndexInAnyLayout(t *testing.T) {
	t.Parallel()
	for layout, index := range indexLayouts {
		entry, err := chooseEntry(&filescope.Scope{}, []byte(index), "shop", "")
		if err != nil || entry.Version != "1.0" || entry.URLs[0] != "a.tgz" {
			t.Errorf("%s: got %+v, %v", layout, entry, err)
		}
	}
	for _, index := range []string{"", "<html>Sign in</html>", "{}", "entries: 5"} {
		_, err := chooseEntry(&filescope.Scope{}, []byte(index), "shop", "")
		if err != errNotAnIndex {
			t.Errorf("%q: got %v", index, err)
		}
	}
	// An index that is too large to parse shows that only the one chart is.
	large := indexLayouts["Helm's"] + "# " + strings.Repeat("a", maxParsedBytes)
	_, err := chooseEntry(&filescope.Scope{}, []byte(large), "shop", "")
	mustDo(t, err)
}
