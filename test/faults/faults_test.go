package faults

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// A fault returns a kubeconfig that leads through it, and a count of the times that it has struck.
type fault func(t *testing.T, cluster *sandboxtest.Cluster) (kubeconfig string, strikes *atomic.Int32)

var faults = map[string]fault{
	"resets": sometimes(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }),
	"429": sometimes(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	}),
	"5xx": sometimes(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, "upstream error", []int{500, 502, 503, 504}[len(r.URL.Path)%4])
	}),
	"lost replies": sometimes(func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
		if !r.URL.Query().Has("watch") {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	}),
	"a silent connection": func(t *testing.T, cluster *sandboxtest.Cluster) (string, *atomic.Int32) {
		relay, strikes := cluster.Relay(t), &atomic.Int32{}
		relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Query().Has("watch") && strikes.CompareAndSwap(0, 1) {
				relay.Abandon()
			}
			next.ServeHTTP(w, r)
		})
		return relay.Kubeconfig(), strikes
	},
	"an expiring credential": expiringCredential,
}

// sometimes strikes the first try at each path, and then one write in four, but never one path twice running.
func sometimes(strike func(http.ResponseWriter, *http.Request, http.Handler)) fault {
	return func(t *testing.T, cluster *sandboxtest.Cluster) (string, *atomic.Int32) {
		seed := fnv.New64a()
		_, _ = seed.Write([]byte(t.Name()))
		relay, strikes, random := cluster.Relay(t), &atomic.Int32{}, rand.New(rand.NewPCG(seed.Sum64(), 0))
		var mu sync.Mutex
		struckLast := map[string]bool{}
		relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			key := r.Method + r.URL.Path + r.URL.Query().Get("watch")
			last, seen := struckLast[key]
			now := !seen || !last && r.Method != http.MethodGet && random.IntN(4) == 0
			struckLast[key] = now
			mu.Unlock()
			if !now {
				next.ServeHTTP(w, r)
				return
			}
			strikes.Add(1)
			strike(w, r, next)
		})
		return relay.Kubeconfig(), strikes
	}
}

// expiringCredential hands out tokens from a plugin. The first is refused from the third request on,
// and later ones after ever more requests.
func expiringCredential(t *testing.T, cluster *sandboxtest.Cluster) (string, *atomic.Int32) {
	relay, strikes, issued := cluster.Relay(t), &atomic.Int32{}, filepath.Join(t.TempDir(), "credential")
	var (
		mu       sync.Mutex
		requests int
		current  string
	)
	issue := func() {
		current = fmt.Sprint("token-", requests)
		credential, _ := json.Marshal(map[string]any{
			"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": map[string]string{"token": current},
		})
		if err := os.WriteFile(issued+".new", credential, 0o600); err != nil || os.Rename(issued+".new", issued) != nil {
			t.Error("the credential could not be issued:", err)
		}
	}
	issue()
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		requests++
		if requests == 3 || requests == 30 || requests == 300 {
			issue()
		}
		valid := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") == current
		mu.Unlock()
		if !valid {
			strikes.Add(1)
			http.Error(w, "the token has expired", http.StatusUnauthorized)
			return
		}
		r.Header.Set("Authorization", "Bearer "+cluster.Config().BearerToken)
		next.ServeHTTP(w, r)
	})
	config, err := clientcmd.LoadFromFile(relay.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	for _, user := range config.AuthInfos {
		user.Token, user.Exec = "", &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "cat", Args: []string{issued},
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
	}
	if err := clientcmd.WriteToFile(*config, issued+".kubeconfig"); err != nil {
		t.Fatal(err)
	}
	return issued + ".kubeconfig", strikes
}
