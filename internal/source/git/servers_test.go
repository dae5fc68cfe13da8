package git

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/source/endpoint"
	"github.com/landfall-dev/landfall/test/env/gitserver"
)

// Without ofs-delta, Git names a delta's base by its hash. Without side-band-64k, it sends the pack bare.
func TestServersThatLackACapability(t *testing.T) {
	t.Parallel()
	s, text := gitserver.Start(t, gitserver.Options{}), randomText(rand.New(rand.NewPCG(5, 6)), 500)
	var history []files
	var ids []string
	for i := range 4 {
		history = append(history, files{"a": fmt.Sprint(text, i), "b/c": fmt.Sprint(i, text)})
		ids = append(ids, s.Commit(history[i]))
	}
	s.Git("tag", "--annotate", "--message=Inner", "inner", ids[0])
	s.Git("tag", "--annotate", "--message=Outer", "a-nested", "inner")
	s.Git("gc", "--quiet")
	for _, lacks := range []string{"ofs-delta", "thin-pack", "side-band-64k", "multi_ack_detailed", "shallow", "no-progress"} {
		r := opened(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			s.ServeHTTP(answer, r)
			body := answer.Body.Bytes()
			if r.Method == http.MethodGet {
				body = bytes.Replace(body, []byte(" "+lacks+" "), []byte(" "+strings.ToUpper(lacks)+" "), 1)
			}
			maps.Copy(w.Header(), answer.Header())
			w.Header().Set("Content-Encoding", "gzip")
			zipper := gzip.NewWriter(w)
			_, _ = zipper.Write(body)
			_ = zipper.Close()
		})+"/repo.git", endpoint.Auth{})
		t.Run(lacks, func(t *testing.T) {
			wantFiles(t, r, must(r.Resolve(t.Context(), "a-nested")), history[0])
			wantFiles(t, r, ids[3], history[3])
			wantFiles(t, r, ids[1], history[1])
		})
	}
}
