package limits

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestKustomizeDownloads(t *testing.T) {
	t.Parallel()
	packed := gzipBomb(t, 900)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/aliases":
			_, _ = io.WriteString(w, configMap+aliasBomb(60))
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(packed)
		default:
			_, _ = io.Copy(w, endless("# more\n")) // until the program hangs up
		}
	}))
	defer server.Close()
	const inputSize = "the input is larger than the limit of 128 MiB"
	for kustomization, want := range map[string]string{
		"resources: [URL/endless]":                                inputSize,
		"resources: [URL/packed]":                                 inputSize,
		"resources: [URL/aliases]":                                "/aliases: aliases expand",
		"patches: [{path: URL/endless}]":                          inputSize,
		"configMapGenerator: [{name: a, files: [a=URL/endless]}]": inputSize,
	} {
		dir := folder(t, map[string]string{"kustomization.yaml": strings.ReplaceAll(kustomization, "URL", server.URL)})
		ends(t, dir, nil, 2, want, "validate", "-k", ".")
	}
}
