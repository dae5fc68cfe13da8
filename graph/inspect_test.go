package graph_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (f *fixture) inspect(cluster *kube.Cluster) graph.Inspection {
	f.Helper()
	inspections, err := graph.Inspect(f.Context(), cluster, []graph.Ref{shop})
	f.must(err)
	return inspections[0]
}

func (f *fixture) objects(to string) {
	f.Helper()
	if got := f.inspect(f.cluster).Objection; !regexp.MustCompile(to).MatchString(got) {
		f.Errorf("the objection is %q, want %q", got, to)
	}
}

func TestInspectReadsNoReleaseByItself(t *testing.T) {
	f := newFixture(t)
	refs := []graph.Ref{{Name: "absent"}}
	for i := range 6 {
		name := fmt.Sprint("app", i)
		f.apply(name, configMap(name))
		refs = append(refs, graph.Ref{Name: name})
	}
	got := f.requests(func(cluster *kube.Cluster) error {
		inspections, err := graph.Inspect(t.Context(), cluster, refs)
		for i, inspection := range inspections {
			f.same("release", inspection.Release, strings.TrimPrefix(refs[i].Name, "absent"))
			f.same("objection", inspection.Objection, "")
		}
		return err
	})
	f.same("requests", got, []string{"secrets", "secrets", "configmaps", "configmaps"})
}

func TestInspectObjectsToDriftThatChangesWhatRuns(t *testing.T) {
	f := newFixture(t)
	const conf = "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, labels: {a: b}}, data: {mode: live}}"
	f.apply("shop", conf)
	f.kubectl("", "patch", "configmap/conf", "-p", `{"metadata": {"labels": {"a": "c"}, "annotations": {"seen": "yes"}}}`)
	f.kubectl("", "patch", "configmap/conf", "--field-manager", "injector", "-p", `{"data": {"ca": "x"}}`)
	f.objects("^$")
	f.kubectl("", "patch", "configmap/conf", "-p", `{"data": {"zebug": "1"}}`)
	f.objects("^configmap/conf has drifted: data.zebug, by kubectl-patch$")
	f.kubectl("", "patch", "configmap/conf", "--field-manager", "dashboard", "-p", `{"data": {"mode": "test"}}`)
	f.objects("data.mode, by dashboard$")
	f.kubectl("", "patch", "configmap/conf", "-p", `{"data": {"mode": null}}`)
	f.objects("has drifted: data.mode$")
	f.kubectl("", "delete", "configmap/conf")
	f.objects(`^configmap/conf is not healthy \(missing\): does not exist$`)
}

func TestInspectObjectsToAPausedDeployment(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply("shop", strings.Replace(inspected, "replicas: 1", "replicas: 0, paused: true", 1))
	sandboxtest.Eventually(t, "the objection", func() bool {
		return strings.HasPrefix(f.inspect(f.cluster).Objection, "deployment/web is paused")
	})
}

func TestARunThatChangesNothingKeepsTheTimeOfTheVerdict(t *testing.T) {
	f := newFixture(t)
	f.apply("shop", configMap("conf"))
	deployed := f.inspect(f.cluster).Updated
	sandboxtest.Eventually(f, "the next second", func() bool { return f.cluster.Now().Unix() > deployed.Unix() })
	// A new limit is noted in the record, as the end of a Job with a TTL is.
	objects, err := manifest.Parse("test", []byte(configMap("conf")))
	f.must(err)
	result, err := release.Apply(t.Context(), f.cluster, objects, release.Options{Name: "shop", History: 7})
	f.must(err)
	f.same("revision", result.Revision, 1)
	amended := f.inspect(f.cluster)
	f.same("status", amended.Status, "healthy")
	f.same("time", amended.Updated, deployed)
}

const inspected = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "lab/app:v1"}]}}}}`

func (f *fixture) deployInspected() {
	f.Helper()
	f.sandbox.NeedKubelet(f)
	objects, err := manifest.Parse("test", []byte(inspected))
	f.must(err)
	result, err := release.Apply(f.Context(), f.cluster, objects, release.Options{Name: "shop", Policy: rollout.Policy{Settle: -1}})
	f.must(err)
	f.same("verdict", result.Verdict, rollout.Healthy)
	// The cluster's times have whole seconds, and what follows must come after the verdict.
	deployed := f.inspect(f.cluster).Updated
	sandboxtest.Eventually(f, "the next second", func() bool { return f.cluster.Now().Unix() > deployed.Unix() })
}

// awaitPods returns an inspection once the release is healthy with a number of pods.
func (f *fixture) awaitPods(count int) (inspection graph.Inspection) {
	f.Helper()
	sandboxtest.Eventually(f, "the pods", func() bool {
		pods, err := kube.List[corev1.Pod](f.Context(), f.cluster, f.namespace, kube.Selector{})
		f.must(err)
		inspection = f.inspect(f.cluster)
		return len(pods) == count && inspection.Objection == ""
	})
	return inspection
}

func TestInspectTellsScalingFromAnOutage(t *testing.T) {
	f := newFixture(t)
	f.deployInspected()
	f.kubectl("", "scale", "deployment/web", "--replicas=2")
	scaled := f.awaitPods(2)
	f.same("the setback of scaling", scaled.Setback, "")
	f.same("serving", len(scaled.Serving), 1)

	reader := f.connect(f.sandbox.User(f, f.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"", "apps"}, Resources: []string{"secrets", "deployments", "replicasets"}, Verbs: []string{"get", "list"},
	}))
	f.same("without pods", f.inspect(reader).Objection, "the pods of deployment/web cannot be listed in namespace "+f.namespace)

	f.kubectl("", "scale", "deployment/web", "--replicas=0")
	sandboxtest.Eventually(f, "the pods to go", func() bool {
		pods, err := f.sandbox.Client().CoreV1().Pods(f.namespace).List(f.Context(), metav1.ListOptions{})
		return err == nil && len(pods.Items) == 0 && strings.Contains(f.inspect(f.cluster).Objection, "has drifted: spec.replicas")
	})
	f.kubectl("", "scale", "deployment/web", "--replicas=1")
	f.same("the setback of an outage", f.awaitPods(1).Setback, "deployment/web became available again")
}

func TestInspectSeesASilentNodeAndARolloutByHand(t *testing.T) {
	f := newFixture(t)
	f.deployInspected()
	node := f.kubectl("", "get", "pods", "-o", "jsonpath={.items[0].spec.nodeName}")
	relay := f.sandbox.Relay(f)
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/kube-node-lease/leases") {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"metadata": {}, "items": [{"metadata": {"name": %q, "namespace": "kube-node-lease", "uid": "1"},
			"spec": {"leaseDurationSeconds": 40, "renewTime": "2020-01-01T00:00:00.000000Z"}}]}`, node)
	})
	if got := f.inspect(f.connect(relay.Config())).Objection; !strings.HasSuffix(got, "its node "+node+" has stopped reporting") {
		t.Errorf("with a Lease that has run out, the objection is %q", got)
	}

	f.kubectl("", "rollout", "restart", "deployment/web")
	sandboxtest.Eventually(f, "the rollout to be a setback", func() bool {
		inspection := f.inspect(f.cluster)
		return inspection.Objection == "" && inspection.Setback == "deployment/web was rolled out again"
	})
}
