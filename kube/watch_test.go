package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var watchEventNames = map[kube.WatchEventType]string{
	kube.ListBegan: "began", kube.Listed: "listed", kube.ListEnded: "ended", kube.Added: "added", kube.Modified: "modified",
	kube.Deleted: "deleted", kube.Interrupted: "interrupted", kube.Resuming: "resuming",
}

// watched is the ConfigMaps with the label "watched" in one namespace, seen through a relay.
type watched struct {
	t         *testing.T
	sandbox   *sandboxtest.Cluster
	relay     *sandboxtest.Relay
	namespace string
	resource  *kube.Resource
	version   string
}

func newWatched(t *testing.T) *watched {
	t.Parallel()
	sandbox := sandboxtest.Shared(t)
	w := &watched{t: t, sandbox: sandbox, relay: sandbox.Relay(t), namespace: sandbox.Namespace(t)}
	cluster, err := kube.Connect(w.relay.Config())
	if err == nil {
		t.Cleanup(cluster.Close)
		w.resource, err = cluster.ResourceNamed(t.Context(), "configmaps")
	}
	if err != nil {
		t.Fatal(err)
	}
	w.create("a")
	return w
}

func (w *watched) create(name string) {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"watched": ""}}}
	if _, err := w.sandbox.Client().CoreV1().ConfigMaps(w.namespace).Create(w.t.Context(), object, metav1.CreateOptions{}); err != nil {
		w.t.Fatal(err)
	}
}

// expect watches until the last of the wanted steps. React is called with the number of steps so far.
func (w *watched) expect(options kube.WatchOptions, want string, react func(step int) error) {
	w.t.Helper()
	options.Namespace, options.Selector = w.namespace, kube.Selector{Labels: "watched"}
	ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Minute)
	defer cancel()
	var steps []string
	enough := errors.New("enough")
	err := w.resource.Watch(ctx, options, func(event kube.WatchEvent) error {
		step := strings.TrimSpace(watchEventNames[event.Type] + " " + gjson.GetBytes(event.Object, "metadata.name").Str)
		w.version = event.ResourceVersion
		if step == "" || len(steps) > 0 && steps[len(steps)-1] == step {
			return nil
		}
		if event.Object != nil && gjson.GetBytes(event.Object, "kind").Str == "" {
			w.t.Errorf("no kind in %s", event.Object)
		}
		steps = append(steps, step)
		if len(steps) > strings.Count(want, ",") {
			return enough
		}
		return react(len(steps))
	})
	if got := strings.Join(steps, ", "); got != want || err != enough {
		w.t.Fatalf("got  %s (%v)\nwant %s", got, err, want)
	}
}

func TestWatchResumesOnlyFromAVersionThatTheServerHasReached(t *testing.T) {
	w, calm := newWatched(t), func(int) error { return nil }
	w.expect(kube.WatchOptions{MetadataOnly: true}, "began, listed a, ended", calm)
	saved := w.version
	w.create("b")
	w.expect(kube.WatchOptions{ResourceVersion: saved}, "resuming, added b", calm)
	w.expect(kube.WatchOptions{ResourceVersion: saved + "000"}, "began, listed a, listed b, ended", calm)
	w.expect(kube.WatchOptions{ResourceVersion: saved}, "resuming, began", func(int) error { return kube.ErrListAgain })
}

func TestWatchRidesOutFaults(t *testing.T) {
	const expired = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}`
	for name, c := range map[string]struct {
		answer func(http.ResponseWriter, *http.Request)
		want   string
	}{
		"half an event": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"type":"DELETED","object":{"metadata":{"name":"a","resourceVersion":"9"`)
		}, "interrupted, resuming, added b"},
		"silence":      {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "interrupted, resuming, added b"},
		"an early end": {func(http.ResponseWriter, *http.Request) {}, "resuming, added b"},
		"410 in the stream": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, `{"type":"ERROR","object":`+expired+`}`)
		}, "began, listed a, listed b, ended"},
		"410 as the status": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, expired)
		}, "began, listed a, listed b, ended"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t)
			var spoiled atomic.Bool
			w.relay.Intercept(func(out http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.URL.Query().Has("watch") && !spoiled.Swap(true) {
					c.answer(out, r)
					return
				}
				next.ServeHTTP(out, r)
			})
			var options kube.WatchOptions
			if name == "silence" {
				options.Silence = 5 * time.Second
			}
			w.expect(options, "began, listed a, ended, "+c.want, func(step int) error {
				if step == 3 {
					w.create("b")
				}
				return nil
			})
		})
	}
}
