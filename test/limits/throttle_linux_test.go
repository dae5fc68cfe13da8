package limits

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestALasting429EndsACommandThatHasNoTimeout(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	cluster.NeedKubelet(t)
	namespace := cluster.Namespace(t)
	cluster.Kubectl(t, "", "-n", namespace, "run", "web", "--image=lab/app:v1")
	cluster.Kubectl(t, "", "-n", namespace, "wait", "--for=condition=Ready", "--timeout=2m", "pod/web")
	// The cases only wait, so they all run at once, however few cores there are.
	var running sync.WaitGroup
	defer running.Wait()
	for _, test := range []struct{ command, path, retryAfter string }{
		{"list", "/api", "1"},
		{"list", "/secrets", ""},
		{"status shop", "/secrets", "1"},
		{"status pod/web", "/namespaces/", "1"},
		{"history shop", "/secrets", "3600"},
		{"cordon absent", "/nodes", "1"},
		{"exec web -- true", "/pods", "1"},
		{"logs web", "/log", "3600"},
	} {
		running.Go(func() {
			t.Run(test.command+" at "+test.path, func(t *testing.T) {
				relay := cluster.Relay(t)
				relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if !strings.Contains(r.URL.Path, test.path) {
						next.ServeHTTP(w, r)
						return
					}
					w.Header().Set("Retry-After", test.retryAfter)
					http.Error(w, "too many requests", http.StatusTooManyRequests)
				})
				ends(t, "", nil, 4, "for longer than the limit of 30s",
					append([]string{"--kubeconfig", relay.Kubeconfig(), "-n", namespace}, strings.Fields(test.command)...)...)
			})
		})
	}
}
