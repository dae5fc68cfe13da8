package drain_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandbox"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (s *site) intercepted(handle func(http.ResponseWriter, *http.Request, http.Handler)) *kube.Cluster {
	relay := s.sandbox.Relay(s)
	relay.Intercept(handle)
	cluster := sandboxtest.Must(kube.Connect(relay.Config()))(s)
	s.Cleanup(cluster.Close)
	return cluster
}

func isEviction(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/eviction") && !r.URL.Query().Has("dryRun")
}

func TestANamesakeOnAnotherNodeIsSpared(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.barePod("db")
	arrived, swapped := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(arrived) })
	r := s.start(t.Context(), s.intercepted(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isEviction(r) {
			announce()
			<-swapped
		}
		next.ServeHTTP(w, r)
	}), drain.Options{Force: true})
	<-arrived
	if err := kube.Delete[corev1.Pod](t.Context(), s.cluster, "", "db", kube.DeleteOptions{GracePeriodSeconds: new(int64(0))}); err != nil {
		t.Error(err)
	}
	namesake := s.barePod("db", func(pod *corev1.Pod) { pod.Spec.NodeName = s.nodes[1] })
	close(swapped)
	s.expect(r.finish(rollout.Healthy), "db gone")
	if pods := s.pods("db"); len(pods) != 1 || pods[0].UID != namesake.UID || !serves(pods[0]) {
		t.Errorf("the namesake was evicted: %+v", pods)
	}
}

func TestLostRepliesAndThrottlingAreRiddenOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.deploy("web", 1)
	s.openOtherNodes()
	var evictions, patches atomic.Int32
	fewest := s.fewestReady("web")
	cluster := s.intercepted(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		lose := r.Method == http.MethodPatch && patches.Add(1)%2 == 1
		if isEviction(r) {
			switch evictions.Add(1) {
			case 1:
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			case 2:
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			lose = true
		}
		if lose {
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
	s.expect(s.start(t.Context(), cluster, drain.Options{Surge: true}).finish(rollout.Healthy), "web gone")
	if evictions.Load() != 3 || fewest() != 1 {
		t.Errorf("%d evictions, want 3, and one pod serving throughout", evictions.Load())
	}
}

func TestSilentAndUnreachableNodes(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.patchNode(s.nodes[0], `{"metadata":{"annotations":{"`+sandbox.KwokAnnotation+`":null}}}`)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db", Finalizers: []string{"example.com/hold"}}, Spec: s.template("db").Spec}
	pod.Spec.NodeName = s.nodes[0]
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, pod, kube.WriteOptions{}))(t)
	t.Cleanup(func() {
		release := []byte(`{"metadata":{"finalizers":null}}`)
		_, _ = kube.Patch[corev1.Pod](context.Background(), s.cluster, "", "db", types.MergePatchType, release, kube.WriteOptions{})
	})

	relay := s.sandbox.Relay(t)
	r := s.start(t.Context(), sandboxtest.Must(kube.Connect(relay.Config()))(t), drain.Options{Force: true, GracePeriodSeconds: new(int64(1))})
	r.await("finalizer example.com/hold")
	s.expect(s.drain(drain.Options{SkipWaitForDelete: time.Second}, rollout.Healthy), "db stranded Overdue")

	s.patchNode(s.nodes[0], `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`, "status")
	result := r.finish(rollout.Healthy)
	s.expect(result, "db stranded NodeUnreachable")
	isDelete := func(r sandboxtest.Request) bool { return r.Method == http.MethodDelete }
	if len(result.Warnings) != 1 || slices.ContainsFunc(relay.Requests(), isDelete) {
		t.Errorf("want a warning, and the pod not forced out; got %q and %+v", result.Warnings, relay.Requests())
	}
}

func TestATerminatingNamespaceIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 1)
	s.budget("strict", "web", 1)
	if err := kube.Delete[corev1.Namespace](t.Context(), s.cluster, "", s.namespace, kube.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	s.drain(drain.Options{}, rollout.Healthy)
	pods := sandboxtest.Must(kube.List[corev1.Pod](t.Context(), s.cluster, "", kube.Selector{Fields: "spec.nodeName=" + s.nodes[0]}))(t)
	if len(pods) > 0 {
		t.Errorf("%s is still there", pods[0].Name)
	}
}

func TestKubectlsRoleSufficesAndLessChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 1)
	user := sandboxtest.Must(s.cluster.Impersonate(rest.ImpersonationConfig{UserName: s.namespace}))(t)
	grant := func(name string, rules ...rbacv1.PolicyRule) {
		meta := metav1.ObjectMeta{
			Name:            s.namespace + name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: s.nodes[0], UID: s.node(0).UID}},
		}
		sandboxtest.Must(kube.Create(t.Context(), s.cluster, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, kube.WriteOptions{}))(t)
		sandboxtest.Must(kube.Create(t.Context(), s.cluster, &rbacv1.ClusterRoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: s.namespace}},
		}, kube.WriteOptions{}))(t)
	}
	grant("-read", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get", "patch"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "list"}})
	sandboxtest.Eventually(t, "a refusal to evict", func() bool {
		_, err := drain.Nodes(t.Context(), user, s.nodes, drain.Options{})
		if !errors.Is(err, kube.ErrForbidden) || s.node(0).Spec.Unschedulable {
			t.Fatalf("got %v, want ErrForbidden and no cordon", err)
		}
		return strings.Contains(err.Error(), "pods/eviction")
	})
	grant("-evict", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/eviction"}, Verbs: []string{"create"}})
	sandboxtest.Eventually(t, "the right to evict", func() bool {
		_, err := drain.Nodes(t.Context(), user, s.nodes, drain.Options{DryRun: true})
		return err == nil
	})
	s.expect(s.start(t.Context(), user, drain.Options{}).finish(rollout.Healthy), "web gone")
}
