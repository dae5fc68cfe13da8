package scenario

import (
	"context"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// gatedWriter calls its gate before each write.
type gatedWriter struct {
	http.ResponseWriter
	gate func()
}

func (g gatedWriter) Write(data []byte) (int, error) {
	g.gate()
	return g.ResponseWriter.Write(data)
}

func (g gatedWriter) Unwrap() http.ResponseWriter { return g.ResponseWriter }

// The relay plays a busy node: from a container's start, no news comes of it until the node is asked for a log.
func TestALateNodeIsAskedBeforeItsSilenceCounts(t *testing.T) {
	for name, crashes := range map[string]bool{"crashed": true, "still up": false} {
		t.Run(name, func(t *testing.T) {
			s := newKubeletStage(t)
			relay := s.cluster.Relay(t)
			s.kubeconfig = relay.Kubeconfig()
			asked, release := context.WithCancel(t.Context())
			defer release()
			var started, mayEnd atomic.Bool
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch resource := path.Base(r.URL.Path); {
				case resource == "version" && started.Load() && !mayEnd.Load(): // no verdict before the crash
					http.Error(w, "not yet", http.StatusBadGateway)
					return
				case resource == "log":
					defer release()
				case r.URL.Query().Has("watch"):
					w = gatedWriter{w, func() {
						if resource == "events" || started.Load() {
							<-asked.Done()
						}
					}}
				}
				next.ServeHTTP(w, r)
			})
			app := deployment("web", "volumes: [{name: state, emptyDir: {}}]",
				"volumeMounts: [{name: state, mountPath: /state}], "+shell("until [ -e /state/broken ]; do sleep 1; done; exit 3"))
			// Progress tells of a wait up to 3 s after it began, and the pod must still be settling then.
			run := s.apply(app, "--settle=6s", "--max-restarts=0").shows("settling")
			started.Store(true)
			if crashes {
				s.kubectl("", "exec", "deployment/web", "--", "sh", "-c", "(sleep 2; touch /state/broken) >/dev/null 2>&1 &")
				sandboxtest.Eventually(t, "the restart", func() bool {
					return s.kubectl("", "get", "pods", "-o=jsonpath={.items[0].status.containerStatuses[0].restartCount}") != "0"
				})
			}
			mayEnd.Store(true)
			if crashes {
				run.exits(1).reports("exit 3")
			} else if run.exits(0); asked.Err() == nil {
				t.Error("the node was not asked")
			}
		})
	}
}
