package release_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// byLabel has a ConfigMap fail or stay under way as its data says, until the test labels it. That needs no kubelet.
var byLabel = []health.Rule{{
	Kind:    "ConfigMap",
	Healthy: `!has(object.data.is) || has(object.metadata.labels)`,
	Failed:  `has(object.data.is) && object.data.is == 'bad' && !has(object.metadata.labels)`,
}}

func syncOptions(input string) plan.Options {
	policy := rollout.Policy{Settle: -1, Patience: -1, HealthRules: byLabel}
	return plan.Options{Name: "shop", RollbackOnFailure: true, Policy: policy, Sync: &plan.Sync{Input: input}}
}

func (f *fixture) runSync(options plan.Options, documents ...string) (*rollout.Result, error) {
	return engine.Run(f.Context(), f.cluster, engine.Apply(f.objects(documents...)), options)
}

// sync runs an input to the verdict that is expected.
func (f *fixture) sync(want rollout.Verdict, input string, documents ...string) *rollout.Result {
	f.Helper()
	result, err := f.runSync(syncOptions(input), documents...)
	f.must(err)
	if result.Verdict != want {
		f.Fatalf("input %s is %s, want %s: %+v", input, result.Verdict, want, result.Problems)
	}
	return result
}

// yieldingAt has a run give way at the first event with the phrase, and then calls after.
func yieldingAt(phrase string, options plan.Options, after func()) plan.Options {
	yield := make(chan struct{})
	options.Sync.Yield = yield
	stop := sync.OnceFunc(func() {
		close(yield)
		after()
	})
	options.Progress = func(event rollout.Event) {
		if strings.Contains(event.String(), phrase) {
			stop()
		}
	}
	return options
}

func (f *fixture) updateState(change func(*syncstate.State)) {
	f.Helper()
	sandboxtest.Must(syncstate.Update(f.Context(), f.admin, f.namespace, "shop", change))(f)
}

func (f *fixture) syncState() syncstate.State {
	f.Helper()
	return sandboxtest.Must(syncstate.Get(f.Context(), f.admin, f.namespace, "shop"))(f)
}

// keepBySync stores the state that a sync would, after its first good run.
func (f *fixture) keepBySync() {
	f.Helper()
	f.updateState(func(state *syncstate.State) {
		state.Sync = &syncstate.Sync{Name: "main", Namespace: f.namespace, URL: "https://git.example.com/shop.git", Ref: "main"}
		state.Applied = &syncstate.Applied{Input: syncstate.Input{Digest: "good", Commit: strings.Repeat("a", 40)}}
	})
}

// noteFailure stores what a sync would, after a failure that can pass.
func (f *fixture) noteFailure(input string, tries int) {
	f.Helper()
	f.updateState(func(state *syncstate.State) {
		state.Attempt = &syncstate.Attempt{Input: syncstate.Input{Digest: input}, Phase: syncstate.Retrying, Tries: tries}
	})
}

// hookPod is a hook that no node takes, so that it runs until the test ends it.
func hookPod(annotations, name string) string {
	return annotated(annotations, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s},
  spec: {restartPolicy: Never, schedulerName: none, containers: [{name: app, image: "lab/app:v1"}]}}`, name))
}

func (f *fixture) endPod(name string, phase corev1.PodPhase) {
	patch := fmt.Appendf(nil, `{"status": {"phase": %q}}`, phase)
	options := kube.WriteOptions{Subresource: "status"}
	if _, err := kube.Patch[corev1.Pod](context.Background(), f.admin, f.namespace, name, types.MergePatchType, patch, options); err != nil {
		f.Errorf("end pod %s: %v", name, err)
	}
}

// hookRunner stands between a run and the cluster. It ends each pod as soon as it is made, and can kill the run.
type hookRunner struct {
	mu      sync.Mutex
	started []string
	// failing is the name of a pod that fails.
	failing string
	// writesLeft counts down to the last write that arrives, if it is above zero. All requests are refused after that.
	writesLeft int
	isDead     bool
}

func (f *fixture) runHooks() *hookRunner {
	h := &hookRunner{}
	f.relay().Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		isWrite := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.Contains(r.URL.Path, "/leases")
		h.mu.Lock()
		isDead := h.isDead && !strings.Contains(r.URL.Path, "/leases")
		if isDead || !isWrite {
			h.mu.Unlock()
			if isDead {
				w.WriteHeader(http.StatusForbidden)
			} else {
				next.ServeHTTP(w, r)
			}
			return
		}
		defer h.mu.Unlock()
		h.writesLeft--
		if h.isDead = h.writesLeft == 0; h.isDead {
			defer w.WriteHeader(http.StatusForbidden)
			w = httptest.NewRecorder()
		}
		next.ServeHTTP(w, r)
		if name := path.Base(r.URL.Path); r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/pods/") {
			h.started = append(h.started, name)
			f.endPod(name, map[bool]corev1.PodPhase{false: corev1.PodSucceeded, true: corev1.PodFailed}[name == h.failing])
		}
	})
	return h
}

// set changes the runner's settings, and returns the pods that were started so far.
func (h *hookRunner) set(change func()) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	return slices.Clone(h.started)
}

func (f *fixture) wantStarted(h *hookRunner, want ...string) {
	f.Helper()
	if got := h.set(func() {}); !slices.Equal(got, want) {
		f.Errorf("the hooks that were started are %v, want %v", got, want)
	}
}
