package scenario

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// slowAnswer is longer than a healthy API server takes, and far shorter than the minute after which it gives up.
const slowAnswer = 6 * time.Second

func TestASlowServerAtTheDeadlineGivesATimeoutAndARollback(t *testing.T) {
	for name, wait := range map[string]time.Duration{"a late answer": slowAnswer, "a request that is lost": time.Hour} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			relay := s.cluster.Relay(t)
			s.kubeconfig = relay.Kubeconfig()
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.URL.Path == "/version" {
					delay.For(r.Context(), wait)
				}
				next.ServeHTTP(w, r)
			})
			s.apply(deployment("web", "nodeSelector: {disk: unobtainium}", ""), "--release=shop", "--rollback-on-failure", "--timeout=10s").exits(3)
			if left := s.kubectl("", "get", "deployments", "-o=name"); left != "" {
				t.Errorf("the rollback left %s", left)
			}
		})
	}
}

func TestWatchesThatAreDownAtTheDeadline(t *testing.T) {
	sandboxtest.Slow(t)
	for name, test := range map[string]struct {
		// strike comes once the object is followed, and refuse answers each later request, if it is set.
		strike func(*sandboxtest.Relay)
		refuse func(http.ResponseWriter, *http.Request) bool
		exit   int
	}{
		"a forgotten connection": {strike: func(r *sandboxtest.Relay) { r.Abandon() }, exit: 3},
		"a slow return": {strike: reset, exit: 3, refuse: func(_ http.ResponseWriter, r *http.Request) bool {
			return !delay.For(r.Context(), slowAnswer)
		}},
		"throttling": {strike: reset, exit: 3, refuse: func(w http.ResponseWriter, r *http.Request) bool {
			http.Error(w, "too many requests", http.StatusTooManyRequests)
			return true
		}},
		"a gateway without its server": {strike: reset, exit: 4, refuse: func(w http.ResponseWriter, _ *http.Request) bool {
			http.Error(w, "no upstream", http.StatusBadGateway)
			return true
		}},
		"a server without its storage": {strike: reset, exit: 4, refuse: func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/version" {
				http.Error(w, "etcd cluster is unavailable", http.StatusInternalServerError)
			}
			return r.URL.Path != "/version"
		}},
		"a cut":   {strike: func(r *sandboxtest.Relay) { r.Cut() }, exit: 4},
		"a stall": {strike: func(r *sandboxtest.Relay) { r.Stall() }, exit: 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			relay := s.cluster.Relay(t)
			s.kubeconfig = relay.Kubeconfig()
			var struck, watching atomic.Bool
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/configmaps") {
					watching.Store(true)
				}
				if !struck.Load() || test.refuse == nil || !test.refuse(w, r) {
					next.ServeHTTP(w, r)
				}
			})
			run := s.wait("configmap/late", "--for=exists", "--timeout=4s")
			sandboxtest.Eventually(t, "the watch to start", watching.Load)
			struck.Store(true)
			test.strike(relay)
			run.exits(test.exit)
		})
	}
}

// The server asks for a longer wait than a request without a deadline would bear.
func TestThrottlingIsObeyedUntilTheTimeout(t *testing.T) {
	sandboxtest.Slow(t)
	s := newStage(t)
	relay := s.cluster.Relay(t)
	s.kubeconfig = relay.Kubeconfig()
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/configmaps") {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "31")
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	})
	s.wait("configmap/late", "--for=exists", "--timeout=35s").exits(3)
}

func reset(relay *sandboxtest.Relay) {
	relay.Cut()
	relay.Restore()
}
