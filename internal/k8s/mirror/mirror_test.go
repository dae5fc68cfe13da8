package mirror

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func open(t *testing.T, config *rest.Config, onChange func(Change), sources ...Source) *Mirror {
	t.Helper()
	cluster, err := kube.ConnectContext(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	m := New(t.Context(), cluster, onChange)
	t.Cleanup(m.Close)
	if err := m.Watch(t.Context(), sources...); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestTellsAbsentFromUnreadable(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	namespace, unknown := c.Namespace(t), schema.GroupKind{Group: "example.com", Kind: "Nothing"}
	c.Kubectl(t, "", "-n", namespace, "create", "configmap", "conf", "--from-literal=a=b")
	user := c.User(t, namespace, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list", "watch"},
	})
	m := open(t, user, nil,
		Source{Kind: kinds.ConfigMap, Namespace: namespace, MetadataOnly: true},
		Source{Kind: kinds.Pod, Namespace: namespace},
		Source{Kind: unknown, Namespace: namespace})

	wanted := map[schema.GroupKind]error{
		kinds.ConfigMap: nil,
		kinds.Pod:       kube.ErrForbidden,
		unknown:         kube.ErrUnknownKind,
		kinds.Event:     ErrNotListed,
	}
	for kind, want := range wanted {
		object, err := m.Get(manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: "absent"})
		if object != nil || !errors.Is(err, want) {
			t.Errorf("%s: got %v and %v, want nil and %v", kind, object, err, want)
		}
	}
	id := manifest.ID{Kind: "ConfigMap", Namespace: namespace, Name: "conf"}
	object, _ := m.Get(id)
	if bare, ok := object.(*metav1.PartialObjectMetadata); !ok || manifest.IDOf(bare) != id || bare.ManagedFields != nil {
		t.Errorf("got %#v, want its metadata without managed fields", object)
	}
}

func TestCatchesUpAfterItsHistoryExpires(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	namespace, relay := c.Namespace(t), c.Relay(t)
	kubectl := func(stdin string, args ...string) { c.Kubectl(t, stdin, append(args, "-n", namespace)...) }
	for _, name := range []string{"kept", "gone", "namesake"} {
		kubectl("", "create", "configmap", name)
	}
	var (
		mu      sync.Mutex
		changes []string
		expired atomic.Bool
	)
	m := open(t, relay.Config(), func(change Change) {
		mu.Lock()
		defer mu.Unlock()
		if change.Object != nil && change.Object.GetName() != "kube-root-ca.crt" {
			changes = append(changes, fmt.Sprint(change.Object.GetName(), " deleted=", change.Deleted))
		}
	}, Source{Kind: kinds.ConfigMap, Namespace: namespace})
	kept, _ := m.Get(manifest.ID{Kind: "ConfigMap", Namespace: namespace, Name: "kept"})

	relay.Cut()
	sandboxtest.Eventually(t, "the view to be stale", func() bool { return errors.Is(m.Stale(), kube.ErrUnreachable) })
	kubectl("", "delete", "configmap", "gone", "namesake")
	kubectl(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: namesake, "+
		"ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: kept, uid: %s}]}}", kept.GetUID()), "create", "-f", "-")
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("watch") && !expired.Swap(true) {
			http.Error(w, "too old", http.StatusGone)
			return
		}
		next.ServeHTTP(w, r)
	})
	relay.Restore()
	sandboxtest.Eventually(t, "the view to be fresh", func() bool {
		return expired.Load() && m.Stale() == nil && len(m.Children(kept.GetUID())) > 0
	})

	mu.Lock()
	defer mu.Unlock()
	if want := []string{"namesake deleted=true", "namesake deleted=false", "gone deleted=true"}; !slices.Equal(changes[3:], want) {
		t.Errorf("changes after the first list: %q, want %q", changes[3:], want)
	}
	if child := m.Children(kept.GetUID())[0]; !slices.Contains(m.Affected(child), kept.GetUID()) {
		t.Errorf("a change to %s does not affect its owner", child.GetName())
	}
}
