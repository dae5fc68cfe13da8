package sandbox

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/google/go-containerregistry/pkg/registry"
)

// RegistryUser and RegistryPassword open the names under private/ in the registry.
const RegistryUser, RegistryPassword = "sandbox", "open-sesame"

// NewRegistry returns an empty registry like the cluster's, which a test can serve without a kubelet.
func NewRegistry() http.Handler {
	mux := http.NewServeMux()
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	mux.Handle("/", store)
	requireLogin(mux, store)
	mux.HandleFunc("/v2/status/hang/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for status, code := range map[int]string{
		http.StatusUnauthorized:        "UNAUTHORIZED",
		http.StatusForbidden:           "DENIED",
		http.StatusTooManyRequests:     "TOOMANYREQUESTS",
		http.StatusInternalServerError: "UNKNOWN",
		http.StatusServiceUnavailable:  "UNAVAILABLE",
	} {
		mux.HandleFunc(fmt.Sprintf("/v2/status/%d/", status), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, `{"errors": [{"code": %q, "message": %q}]}`, code, http.StatusText(status))
		})
	}
	return mux
}

// requireLogin guards private/ as public registries do: the client trades its password for a token. A client that saw
// no challenge at /v2/ sends the password itself.
func requireLogin(mux *http.ServeMux, store http.Handler) {
	token := rand.Text()
	hasPassword := func(r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		return user == RegistryUser && password == RegistryPassword
	}
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if !hasPassword(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
	})
	mux.HandleFunc("/v2/private/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token && !hasPassword(r) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="sandbox"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	})
}
