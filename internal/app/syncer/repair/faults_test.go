package repair

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func isRealApply(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Content-Type"), "apply-patch") && !r.URL.Query().Has("dryRun")
}

// raceWithRepair causes drift, and calls meanwhile once the repair's write is on its way to the server.
func (f *fixture) raceWithRepair(cause, meanwhile func()) {
	var arrived atomic.Bool
	proceed := make(chan struct{})
	defer close(proceed)
	f.relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isRealApply(r) {
			arrived.Store(true)
			<-proceed
		}
		next.ServeHTTP(w, r)
	})
	cause()
	sandboxtest.Eventually(f, "the repair's write", arrived.Load)
	meanwhile()
}

func TestAtRestThereAreOnlyWatches(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, ports: [{port: 80}]}}"
	f := newFixture(t)
	f.apply(deployment, service, configMap("conf"))
	f.Pause(f.namespace, "shop")
	f.relay.Reset()
	f.Learn(f.latest())
	f.keep(true)
	if sent := f.requests(); len(sent) != 3 {
		t.Errorf("after a run, want only a list for each kind; got %q", sent)
	}
	f.relay.Reset()
	for _, object := range [][2]string{{"deploy", "web"}, {"svc", "web"}, {"cm", "conf"}} {
		f.patch("operator", object[0], object[1], `{"metadata": {"annotations": {"seen": "1"}}}`)
		f.patch("operator", object[0], object[1], `{"metadata": {"annotations": {"seen": "2"}}}`)
	}
	f.kubectl("", "patch", "deploy/web", "--subresource=status", "-p", `{"status": {"collisionCount": 3}}`)
	f.catchUp()
	if sent := f.requests(); len(sent) > 0 {
		t.Errorf("at rest it sent %q", sent)
	}
}

func TestNoDriftIsLost(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("early"), configMap("paused"), configMap("cut"), configMap("expired"), configMap("gone"), configMap("refused"))
	f.edit("early")
	f.keep(true)
	f.expectOutcomes("early", syncstate.Repaired)

	f.Pause(f.namespace, "shop")
	f.edit("paused")
	f.catchUp()
	f.expectMode("paused", "edited")
	f.Learn(f.latest())
	f.keep(true)
	f.expectOutcomes("paused", syncstate.Repaired)

	f.relay.Cut()
	f.edit("cut")
	f.relay.Restore()
	f.await("cut", syncstate.Repaired, 1)

	var expired, refused atomic.Bool
	f.relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Query().Has("watch") && !expired.Swap(true):
			http.Error(w, "too old", http.StatusGone)
		case strings.HasSuffix(r.URL.Path, "/refused") && isRealApply(r) && !refused.Swap(true):
			http.Error(w, "not now", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
	f.catchUp()
	f.relay.Cut()
	f.edit("expired")
	f.must(kube.Delete[corev1.ConfigMap](f.Context(), f.admin, f.namespace, "gone", kube.DeleteOptions{}))
	f.relay.Restore()
	f.await("expired", syncstate.Repaired, 1)
	f.await("gone", syncstate.Repaired, 1)

	// The first try takes the added key from its editor, and then fails to remove it.
	f.patch("kubectl-edit", "cm", "refused", `{"data": {"extra": "x"}}`)
	if report := f.await("refused", syncstate.Repaired, 1); !slices.Equal(report.Fields, []string{"data.extra"}) {
		t.Errorf("got %+v", report)
	}
	f.expectOutcomes("refused", syncstate.RepairFailed, syncstate.Repaired)
	if data := f.configMap("refused").Data; len(data) != 1 {
		t.Errorf("the data is %v", data)
	}
}

func TestAnEditThatSuspendsFirstWinsAtTheLastMoment(t *testing.T) {
	f := kept(t, configMap("conf"))
	setSuspension := func(suspension *syncstate.Suspension) {
		_, err := syncstate.Update(f.Context(), f.admin, f.namespace, "shop", func(s *syncstate.State) { s.Suspension = suspension })
		f.must(err)
	}
	f.raceWithRepair(func() { f.edit("conf") }, func() {
		setSuspension(&syncstate.Suspension{By: "on-call"})
		f.patch("landfall-edit", "cm", "conf", `{"data": {"mode": "fixed"}}`)
	})
	if report := f.await("conf", syncstate.Reported, 1); report.Message != "the release is suspended" {
		t.Errorf("got %+v", report)
	}
	f.catchUp()
	f.expectMode("conf", "fixed")

	setSuspension(nil)
	f.keep(true)
	f.expectMode("conf", "live")
}

func TestAnObjectThatAnotherReleaseCreatesAtTheLastMomentIsNotTaken(t *testing.T) {
	f := kept(t, configMap("conf"))
	f.raceWithRepair(func() {
		f.must(kube.Delete[corev1.ConfigMap](f.Context(), f.admin, f.namespace, "conf", kube.DeleteOptions{}))
	}, func() {
		_, err := f.run(plan.Options{Name: "other"}, strings.Replace(configMap("conf"), "live", "theirs", 1))
		f.must(err)
	})
	f.await("conf", syncstate.Reported, 1)
	f.catchUp()
	f.expectMode("conf", "theirs")
}

func TestAdmissionThatChangesTheWriteCausesNoLoop(t *testing.T) {
	f := kept(t, configMap("conf"))
	// The relay stands in for a mutating webhook: the server stores other data than was sent, under the sender's name.
	var writes atomic.Int32
	f.relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/conf") {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte(`"live"`), []byte(`"LIVE"`), 1)))
		}
		if isRealApply(r) {
			writes.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	f.edit("conf")
	f.await("conf", syncstate.Repaired, 1)
	f.patch("kubectl-annotate", "cm", "conf", `{"metadata": {"annotations": {"landfall.dev/keep": "true"}}}`)
	f.catchUp()
	f.expectMode("conf", "LIVE")
	f.expectOutcomes("conf", syncstate.Repaired)
	if writes.Load() != 1 {
		t.Errorf("it wrote %d times", writes.Load())
	}
}

func TestRolesInOneNamespaceAreEnough(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("conf"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: unwatched}, automountServiceAccountToken: false}")
	f.startKeeper(f.sandbox.User(t, f.namespace,
		rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"configmaps", "secrets", "leases"}, Verbs: []string{"*"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, Verbs: []string{"get", "patch"}},
	))
	f.keep(true)
	f.edit("conf")
	f.patch("kubectl-edit", "sa", "unwatched", `{"automountServiceAccountToken": true}`)
	f.await("conf", syncstate.Repaired, 1)
	f.await("unwatched", syncstate.Repaired, 1)
	isOwnWatch := func(r sandboxtest.Request) bool {
		return r.Watch && r.Path == "/api/v1/namespaces/"+f.namespace+"/configmaps"
	}
	if !slices.ContainsFunc(f.relay.Requests(), isOwnWatch) {
		t.Error("it did not watch the ConfigMaps of the namespace")
	}
}

func TestADeletedCRDComesBackWithItsResources(t *testing.T) {
	f := newFixture(t)
	group := f.namespace + ".example.com"
	crd := `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.` + group + `},
  spec: {group: ` + group + `, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	t.Cleanup(func() {
		f.Close()
		f.kubectl("", "delete", "crd/widgets."+group, "--wait=false", "--ignore-not-found")
	})
	f.apply(crd, "{apiVersion: "+group+"/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}")
	f.keep(true)
	f.kubectl("", "delete", "crd/widgets."+group, "--wait=false")
	f.await("widgets."+group, syncstate.Repaired, 1)
	f.await("one", syncstate.Repaired, 1)
	f.catchUp()
	repairs := len(slices.DeleteFunc(f.reportsOf("one"), syncstate.Drift.IsOpen))
	f.patch("kubectl-edit", "widgets."+group, "one", `{"spec": {"size": 2}}`)
	if report := f.await("one", syncstate.Repaired, repairs+1); !slices.Equal(report.Fields, []string{"spec.size"}) {
		t.Errorf("got %+v", report)
	}
}

func TestNothingIsCreatedInANamespaceThatIsGoing(t *testing.T) {
	f := kept(t, configMap("conf"))
	f.must(kube.Delete[corev1.Namespace](f.Context(), f.admin, "", f.namespace, kube.DeleteOptions{}))
	f.must(kube.Delete[corev1.ConfigMap](f.Context(), f.admin, f.namespace, "conf", kube.DeleteOptions{}))
	if report := f.await("conf", syncstate.RepairFailed, 1); !report.Deleted {
		t.Errorf("got %+v", report)
	}
	f.must(f.Settle(f.Context()))
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.releases {
		if due, isDue := r.due(); isDue {
			t.Errorf("it will try again at %s", due)
		}
	}
}
