package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content/file"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/kube"
)

const (
	fluxConfig  = "application/vnd.cncf.flux.config.v1+json"
	fluxContent = "application/vnd.cncf.flux.content.v1.tar+gzip"
	hash        = "0123456789abcdef0123456789abcdef01234567"
)

// must ends the test by a panic, since a call's two results cannot be passed beside t.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testRegistry struct {
	t       *testing.T
	handler http.Handler
	url     string
	remote  *remote.Repository
}

func startRegistry(t *testing.T) *testRegistry {
	r := &testRegistry{t: t, handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.url = r.serve(r.handler.ServeHTTP)
	r.remote = must(remote.NewRepository(strings.TrimPrefix(r.url, "oci://")))
	r.remote.PlainHTTP = true
	return r
}

// serve returns the repository's URL behind a handler.
func (r *testRegistry) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return "oci://" + server.Listener.Addr().String() + "/shop/deploy"
}

func (r *testRegistry) push(tag, configType, layerType string, annotations map[string]string, layers ...[]byte) string {
	ctx := r.t.Context()
	manifest := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Annotations: annotations,
		Config: must(oras.PushBytes(ctx, r.remote, configType, []byte("{}"))),
	}
	for _, layer := range layers {
		manifest.Layers = append(manifest.Layers, must(oras.PushBytes(ctx, r.remote, layerType, layer)))
	}
	return must(oras.TagBytes(ctx, r.remote, manifest.MediaType, must(json.Marshal(manifest)), tag)).Digest.String()
}

// archive makes a tar.gz from names and contents in turn. A content that starts with "-> " makes a link.
func archive(entries ...string) []byte {
	var packed bytes.Buffer
	deflating := gzip.NewWriter(&packed)
	w := tar.NewWriter(deflating)
	for ; len(entries) > 0; entries = entries[2:] {
		header := &tar.Header{Name: entries[0], Size: int64(len(entries[1]))}
		if target, isLink := strings.CutPrefix(entries[1], "-> "); isLink {
			header = &tar.Header{Name: entries[0], Typeflag: tar.TypeSymlink, Linkname: target}
		}
		_ = w.WriteHeader(header)
		_, _ = io.WriteString(w, entries[1])
	}
	_, _ = w.Close(), deflating.Close()
	return packed.Bytes()
}

func fetch(t *testing.T, a *Artifact) (*tree.Tree, error) {
	id, err := a.Resolve(t.Context())
	if err != nil {
		return nil, err
	}
	files, err := a.Fetch(t.Context(), id)
	if err == nil {
		t.Cleanup(func() { _ = files.Close() })
	}
	return files, err
}

func wantFile(t *testing.T, files *tree.Tree, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(files.Dir, path)); string(got) != want {
		t.Errorf("%s has %q, %v; want %q", path, got, err, want)
	}
}

func TestAnArtifactAsFluxPushesIt(t *testing.T) {
	r := startRegistry(t)
	annotations := map[string]string{
		ocispec.AnnotationRevision: "main@sha1:" + hash, ocispec.AnnotationSource: "https://example.com/shop",
	}
	id := r.push("v1", fluxConfig, fluxContent, annotations, archive("k8s/web.yaml", "web", "link", "-> k8s/web.yaml"))
	r.push("latest", fluxConfig, fluxContent, nil, archive("link", "latest"))
	for _, c := range [][2]string{{":v1", ""}, {"", "v1"}, {":v1", "v1"}, {"@" + id, ""}, {":latest@" + id, ""}, {"", id}} {
		files := must(fetch(t, must(Open(r.url+c[0], c[1], endpoint.Auth{}))))
		wantFile(t, files, "link", "web")
		if files.Commit != (tree.Commit{ID: id, Revision: hash}) {
			t.Errorf("%v: got %+v", c, files.Commit)
		}
	}
	following := must(Open(r.url, "", endpoint.Auth{}))
	wantFile(t, must(fetch(t, following)), "link", "latest")
	r.push("latest", fluxConfig, fluxContent, nil, archive("link", "moved"))
	wantFile(t, must(fetch(t, following)), "link", "moved")
}

func TestRevisions(t *testing.T) {
	for revision, want := range map[string]string{
		hash: hash, "sha1:" + hash: hash, "main/" + hash: hash, "v1@sha1:" + hash: hash, "v1.2.3": "", "0" + hash: "", "main@sha1:0123abc": "",
	} {
		if got := commitOf("", map[string]string{ocispec.AnnotationRevision: revision}).Revision; got != want {
			t.Errorf("%q gives %q", revision, got)
		}
	}
}

func TestFoldersAndFilesAsORASPushesThem(t *testing.T) {
	r, ctx, dir := startRegistry(t), t.Context(), t.TempDir()
	_ = errors.Join(os.Mkdir(dir+"/k8s", 0o755), os.WriteFile(dir+"/k8s/web.yaml", []byte("web"), 0o644),
		os.WriteFile(dir+"/landfall.yaml", []byte("releases"), 0o644))
	for _, names := range [][]string{{"."}, {"k8s", "landfall.yaml"}, {"k8s/web.yaml", "landfall.yaml"}} {
		store := must(file.New(dir))
		var layers []ocispec.Descriptor
		for _, name := range names {
			layers = append(layers, must(store.Add(ctx, name, "", "")))
		}
		manifest := must(oras.PackManifest(ctx, store, oras.PackManifestVersion1_1, "test/test", oras.PackManifestOptions{Layers: layers}))
		must(0, store.Tag(ctx, manifest, "v1"))
		must(oras.Copy(ctx, store, "v1", r.remote, "v1", oras.CopyOptions{}))
		_ = store.Close()
		files := must(fetch(t, must(Open(r.url, "v1", endpoint.Auth{}))))
		wantFile(t, files, "k8s/web.yaml", "web")
		wantFile(t, files, "landfall.yaml", "releases")
	}
}

func TestInvalidArtifacts(t *testing.T) {
	r, good := startRegistry(t), archive("a", "a")
	zeros := strings.Repeat("\x00", 300_000)
	for want, id := range map[string]string{
		"is a Helm chart":         r.push("t", helmConfigType, fluxContent, nil, good),
		"may be a container":      r.push("t", ocispec.MediaTypeImageConfig, ocispec.MediaTypeImageLayerGzip, nil, good, good),
		"has no files":            r.push("t", fluxConfig, fluxContent, nil),
		"cannot unpack":           r.push("t", fluxConfig, fluxContent, nil, good[:30]),
		`"../x" leads out`:        r.push("t", fluxConfig, fluxContent, nil, archive("../x", "x")),
		"the path out twice":      r.push("t", fluxConfig, fluxContent, nil, archive("out", "-> "+t.TempDir(), "out/x", "x")),
		"the download is larger":  r.push("t", fluxConfig, fluxContent, nil, []byte(zeros)),
		"the file big is larger":  r.push("t", fluxConfig, fluxContent, nil, archive("big", zeros)),
		"unpacked source is larg": r.push("t", fluxConfig, fluxContent, nil, archive(".git/big", zeros)),
	} {
		a := must(Open(r.url, id, endpoint.Auth{}))
		a.limits = tree.Limits{Download: 10_000, Unpacked: 200_000, File: 100_000, Files: 10}
		if _, err := fetch(t, a); !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadRegistries(t *testing.T) {
	r := startRegistry(t)
	r.push("latest", fluxConfig, fluxContent, map[string]string{"a": "b"}, archive("a", "a"))
	flip := func(at func(body []byte) int) func(http.ResponseWriter, []byte) {
		return func(w http.ResponseWriter, body []byte) {
			body[at(body)]++
			_, _ = w.Write(body)
		}
	}
	for _, c := range []struct {
		path, want string
		answer     func(http.ResponseWriter, []byte)
	}{
		{"/manifests/sha256", "does not match its digest", flip(func(body []byte) int { return bytes.LastIndexByte(body, 'b') })},
		{"/blobs/", "does not match its digest", flip(func([]byte) int { return 4 })},
		{"/blobs/", "does not match its digest", flip(func([]byte) int { return 20 })},
		{"/blobs/", "cut short", func(w http.ResponseWriter, body []byte) { _, _ = w.Write(body[:20]) }},
		{"/blobs/", "lacks the artifact's layer", func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusNotFound) }},
		{"/manifests/", `no artifact "latest"`, func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusNotFound) }},
		{"/manifests/", "answered 503", func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusServiceUnavailable) }},
	} {
		url := r.serve(func(w http.ResponseWriter, request *http.Request) {
			if !strings.Contains(request.URL.Path, c.path) {
				r.handler.ServeHTTP(w, request)
				return
			}
			proper := httptest.NewRecorder()
			r.handler.ServeHTTP(proper, request)
			maps.Copy(w.Header(), proper.Header())
			c.answer(w, proper.Body.Bytes())
		})
		_, err := fetch(t, must(Open(url, "", endpoint.Auth{})))
		if !strings.Contains(fmt.Sprint(err), c.want) || errors.Is(err, kube.ErrInvalid) {
			t.Errorf("got %v, want %q as an error that can pass", err, c.want)
		}
	}
}

func TestCredentials(t *testing.T) {
	r, wanted := startRegistry(t), "first-secret"
	r.push("latest", fluxConfig, fluxContent, nil, archive("a", "a"))
	storage := "http://" + strings.Split(r.serve(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "" {
			t.Error("the credentials followed a redirect")
		}
		r.handler.ServeHTTP(w, request)
	}), "/")[2]
	url := r.serve(func(w http.ResponseWriter, request *http.Request) {
		_, given, _ := request.BasicAuth()
		switch {
		case request.URL.Path == "/token" && given == wanted:
			fmt.Fprintf(w, `{"token": "for-%s"}`, given)
		case request.Header.Get("Authorization") != "Bearer for-"+wanted:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+request.Host+`/token",service="test"`)
			http.Error(w, `{"errors": [{"code": "DENIED", "message": "not `+given+`"}]}`, http.StatusUnauthorized)
		case strings.Contains(request.URL.Path, "/blobs/"):
			http.Redirect(w, request, storage+request.URL.Path, http.StatusTemporaryRedirect)
		default:
			r.handler.ServeHTTP(w, request)
		}
	})
	folder, mounted := t.TempDir(), wanted
	login := base64.StdEncoding.EncodeToString([]byte("ada:" + wanted))
	must(0, os.WriteFile(folder+"/config.json", fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, strings.Split(url, "/")[2], login), 0o600))
	t.Setenv("DOCKER_CONFIG", folder)
	if _, err := fetch(t, must(Open(url, "", endpoint.Auth{}))); !strings.Contains(fmt.Sprint(err), "Unauthorized; check the name, or give") {
		t.Errorf("without credentials: %v", err)
	}
	for _, auth := range []endpoint.Auth{{Ambient: true}, {DockerConfigFile: folder + "/config.json"}} {
		wantFile(t, must(fetch(t, must(Open(url, "", auth)))), "a", "a")
	}
	a := must(Open(url, "", endpoint.Auth{Password: func() (string, error) { return mounted, nil }}))
	must(fetch(t, a))
	wanted = "second-secret"
	if _, err := fetch(t, a); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("with an old password: %v", err)
	}
	mounted = wanted
	must(fetch(t, a))
}
