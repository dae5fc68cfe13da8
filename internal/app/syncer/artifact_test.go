package syncer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// push moves the tag "stable" to an artifact that was built from a Git commit, as 'flux push artifact' does.
func (s *stage) push(repository *remote.Repository, commit string, content files) {
	var packed bytes.Buffer
	deflating := gzip.NewWriter(&packed)
	archive := tar.NewWriter(deflating)
	for name, text := range content {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}) // a buffer takes any write
		_, _ = io.WriteString(archive, text)
	}
	_, _ = archive.Close(), deflating.Close()
	ctx := s.Context()
	layer := sandboxtest.Must(oras.PushBytes(ctx, repository, "application/vnd.cncf.flux.content.v1.tar+gzip", packed.Bytes()))(s)
	options := oras.PackManifestOptions{
		Layers: []ocispec.Descriptor{layer}, ManifestAnnotations: map[string]string{ocispec.AnnotationRevision: "main@sha1:" + commit},
	}
	const config = "application/vnd.cncf.flux.config.v1+json"
	pushed := sandboxtest.Must(oras.PackManifest(ctx, repository, oras.PackManifestVersion1_0, config, options))(s)
	if err := repository.Tag(ctx, pushed, "stable"); err != nil {
		s.Fatal(err)
	}
}

func TestArtifactIsSyncedAndItsOwnReceiversAreTold(t *testing.T) {
	s := newStage(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := sandboxtest.Must(remote.NewRepository(server.Listener.Addr().String() + "/shop"))(t)
	repository.PlainHTTP = true
	var told sync.Map
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		told.Store(r.URL.Path, string(body))
	}))
	defer chat.Close()
	notifying := func(path string) string {
		return file("a") + "notify: [{format: slack, url: '" + chat.URL + path + "'}]\n"
	}
	awaitTold := func(path, commit, text string) {
		s.await(path+" to be told of "+commit, func() bool {
			stored, _ := told.Load(path)
			message, _ := stored.(string)
			return strings.Contains(message, short(commit)) && strings.Contains(message, text)
		})
	}

	good, bad, broken := strings.Repeat("1", 40), strings.Repeat("2", 40), strings.Repeat("3", 40)
	s.push(repository, good, files{"landfall.yaml": notifying("/first"), "a.yaml": configMap("a", "1")})
	r := s.start(func(o *Options) { o.URL = "oci://" + repository.Reference.String() + ":stable" })
	r.awaitArrival(good)
	awaitTold("/first", good, "healthy")

	s.push(repository, bad, files{"landfall.yaml": notifying("/second"), "a.yaml": configMap("a", "bad")})
	r.Wake()
	awaitTold("/second", bad, "held")

	// The receivers of an invalid file cannot be read, so those of the last valid one are told.
	s.push(repository, broken, files{"landfall.yaml": "relases: {}"})
	r.Wake()
	awaitTold("/second", broken, "relases")
	s.hasValue("a", "1")
}
