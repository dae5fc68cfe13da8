package mirror

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/relay"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMirrorsOfAPoolShareAWatchUntilTheLastIsClosed(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	namespace, between := c.Namespace(t), c.Relay(t)
	cluster := sandboxtest.Must(kube.ConnectContext(t.Context(), between.Config()))(t)
	ctx, source := WithPool(t.Context()), Source{Kind: kinds.ConfigMap, Namespace: namespace}
	join := func(cluster *kube.Cluster) (*Mirror, *atomic.Bool) {
		var heard atomic.Bool
		m := Join(ctx, cluster, func(change Change) {
			if change.Object != nil && change.Object.GetName() == "late" {
				heard.Store(true)
			}
		})
		t.Cleanup(m.Close)
		if err := m.Watch(ctx, source); err != nil {
			t.Fatal(err)
		}
		return m, &heard
	}
	lists := func() int {
		return len(filter.Keep(between.Requests(), func(r relay.Request) bool { return !r.Watch && strings.HasSuffix(r.Path, "/configmaps") }))
	}

	first, firstHeard := join(cluster)
	second, secondHeard := join(cluster)
	first.Close()
	c.Kubectl(t, "", "-n", namespace, "create", "configmap", "late")
	sandboxtest.Eventually(t, "the open mirror to hear of the ConfigMap", secondHeard.Load)
	if firstHeard.Load() || lists() != 1 {
		t.Errorf("the closed mirror heard: %v; there were %d lists, want 1", firstHeard.Load(), lists())
	}

	stranger, _ := join(sandboxtest.Must(cluster.Impersonate(rest.ImpersonationConfig{UserName: "stranger"}))(t))
	if err := stranger.Err(source.Kind, namespace); !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("another user's mirror has the error %v, want a refusal", err)
	}

	second.Close()
	between.Reset()
	if join(cluster); lists() != 1 {
		t.Errorf("after the last mirror was closed, a new one made %d lists, want 1", lists())
	}
}

func TestAMirrorIsNotStaleByAWatchThatOnlyAnotherNeeds(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	namespace, between := c.Namespace(t), c.Relay(t)
	cluster := sandboxtest.Must(kube.ConnectContext(t.Context(), between.Config()))(t)
	between.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/services") {
			http.Error(w, "broken", http.StatusInternalServerError)
			return
		}
		next.ServeHTTP(w, r)
	})
	ctx := WithPool(t.Context())
	broken, sound := Join(ctx, cluster, nil), Join(ctx, cluster, nil)
	defer broken.Close()
	defer sound.Close()
	broken.Start(Source{Kind: kinds.Service, Namespace: namespace})
	sound.Start(Source{Kind: kinds.ConfigMap, Namespace: namespace})
	sandboxtest.Eventually(t, "the mirror of Services to be stale", func() bool { return broken.Stale() != nil })
	if err := sound.Stale(); err != nil {
		t.Errorf("the mirror of ConfigMaps is stale: %v", err)
	}
}
