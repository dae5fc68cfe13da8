package scenario

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const healthz = "--check=http://web/healthz"

// webApp returns the test app with its Service. env is the content of a list in YAML's flow style.
func webApp(replicas int, env string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "lab/web:v1", env: [%s], ports: [{name: http, containerPort: 8080}],
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 1}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
`, replicas, env)
}

func (s *stage) checksFile(checks string) string {
	path := filepath.Join(s.TempDir(), "checks.yaml")
	if err := os.WriteFile(path, []byte("checks: ["+checks+"]"), 0o600); err != nil {
		s.Fatal(err)
	}
	return "--checks=" + path
}

func (s *stage) firstPod() string {
	s.Helper()
	return s.kubectl("", "get", "pods", "-o=jsonpath={.items[0].metadata.name}")
}

func TestAFailingCheckRollsBackAndDoesNotPrune(t *testing.T) {
	s := newKubeletStage(t)
	const leftover = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: leftover}}\n"
	// The password is not the release's, and stands across the end of what is quoted.
	const password = "correct-horse-battery-staple"
	s.kubectl("", "create", "secret", "generic", "db", "--from-literal=password="+password)
	s.apply(webApp(1, "")+leftover, "--release=shop", "--settle=0").exits(0)
	uid := s.kubectl("", "get", "configmap/leftover", "-o=jsonpath={.metadata.uid}")

	broken := webApp(1, `{name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}, {name: ERROR_RATE, value: "1"},
          {name: ERROR_BODY, value: "cannot log in `+strings.Repeat(".", 272)+` $(PASSWORD) and more"}`)
	// A bake of an hour would outlast the test, if the failure or the rollback waited for it.
	run := s.apply(broken, "--release=shop", "--settle=0", "--rollback-on-failure", healthz, "--bake=1h").exits(1).
		reports(`deployment/web failed .*check http://web/healthz answered 500 .* \(pod web-\S+; 1 of 1 pods\): cannot log in`).
		reports(`\[redacted\]`).reports("rolled shop back to revision 1; healthy")
	history := s.start("", "history", "shop", "-o=json").exits(0).reports("answered 500")
	if all := run.stdout.String() + run.stderr.String() + history.stdout.String(); strings.Contains(all, password[:7]) {
		t.Error("the password is shown")
	}
	if after := s.kubectl("", "get", "configmap/leftover", "-o=jsonpath={.metadata.uid}"); after != uid {
		t.Error("the failed run pruned")
	}
}

func TestSetImageIsBakedAndEachPodIsAsked(t *testing.T) {
	s := newKubeletStage(t)
	s.apply(webApp(2, ""), "--settle=0").exits(0)
	run := s.start("", "set", "image", "deployment/web", "lab/web:v2", "--settle=0", "--rollback-on-failure", healthz, "--bake=1h").
		shows("baking for 1h")
	pods := s.kubectl("", "get", "pods", `-o=jsonpath={.items[?(@.spec.containers[0].image=="lab/web:v2")].metadata.name}`)
	second := strings.Fields(pods)[1]
	s.cluster.SetWeb(t, s.namespace, second, "ERROR_RATE=1", "ERROR_STATUS=302")
	run.exits(1).reports(`answered 302 Found \(pod ` + second + `; 1 of 2 pods\)`).reports("back to revision 1; healthy")
}

func TestABodyIsWithheldIfThePodsSecretsCannotBeRead(t *testing.T) {
	s := newKubeletStage(t)
	s.kubectl("", "create", "secret", "generic", "db", "--from-literal=password=hunter2hunter2")
	s.restrictTo("deployments", "replicasets", "pods", "pods/log", "pods/proxy", "services", "events")
	app := webApp(1, `{name: ERROR_RATE, value: "1"}, {name: ERROR_BODY, valueFrom: {secretKeyRef: {name: db, key: password}}}`)
	plain := s.apply(app, "--settle=0", healthz).exits(1).reports(`answered 500 .*\[withheld\]`)
	s.cluster.SetWeb(t, s.namespace, s.firstPod(), `ERROR_BODY={"kind": "Status", "apiVersion": "v1", "message": "hunter2hunter2"}`)
	asServer := s.apply(app, "--settle=0", "--patience=0", healthz).exits(1).reports(`\[withheld\]`)
	if strings.Contains(plain.stdout.String()+plain.stderr.String()+asServer.stdout.String()+asServer.stderr.String(), "hunter2") {
		t.Error("the password is shown")
	}
}

// The relay plays a load balancer before the API server, and then a pod that redirects.
func TestOnlyThePodsOwnAnswersCount(t *testing.T) {
	s := newKubeletStage(t)
	s.apply(webApp(1, ""), "--settle=0").exits(0)
	relay := s.cluster.Relay(t)
	s.kubeconfig = relay.Kubeconfig()
	isCheck := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/proxy/healthz") }

	var asked atomic.Int32
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isCheck(r) {
			asked.Add(1)
		}
		if count := asked.Load(); count > 0 && count <= 3 {
			http.Error(w, "no healthy upstream", http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	})
	s.wait("deployment/web", "--settle=0", "--patience=0", healthz).exits(0).said("check http://web/healthz passed")

	var followed atomic.Bool
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case isCheck(r):
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case r.URL.Path == "/elsewhere":
			followed.Store(true)
		default:
			next.ServeHTTP(w, r)
		}
	})
	s.wait("deployment/web", "--settle=0", healthz).exits(1).reports("answered 302")
	if followed.Load() {
		t.Error("the redirect was followed")
	}

	relay.Intercept(nil)
	s.cluster.SetWeb(t, s.namespace, s.firstPod(), "DROP=1000")
	s.wait("deployment/web", "--settle=0", "--patience=0", healthz).exits(1).reports(`got no answer \(pod web-`)
}

func TestACheckThatCouldNeverPassIsFoundBeforeAnyWrite(t *testing.T) {
	s := newStage(t)
	admin := s.kubeconfig
	query := s.checksFile(`{prometheus: "http://prometheus:9090", query: up, min: 1}`)
	s.apply(webApp(1, ""), "--release=shop", "--check=http://wbe/healthz").exits(2).said(`no Service "wbe" in namespace ` + s.namespace)
	s.apply(webApp(1, ""), "--release=shop", "--check=http://web:8080/").exits(2).said("has no port 8080; it has 80")
	s.apply(webApp(1, ""), "--release=shop", query).exits(2).said(`no Service "prometheus"`)
	s.apply(webApp(1, ""), "--wait=false", "--bake=1s").exits(2).said("cannot go with --wait=false")
	s.restrictTo("deployments", "replicasets", "pods", "services", "events")
	s.apply(webApp(1, ""), healthz).exits(4).said("needs the right to get pods/proxy in namespace " + s.namespace)
	s.apply(webApp(1, ""), query).exits(4).said("needs the right to get services/proxy")
	s.restrictTo("deployments", "services")
	s.apply(webApp(1, ""), "--bake=1s").exits(4).said("must see the pods.*list pods, watch pods, list replicasets")
	if written := s.kubectl("", "get", "deployments,services,secrets,leases", "-o=name"); written != "" {
		t.Fatalf("these were written: %s", written)
	}

	user := s.kubeconfig
	s.kubeconfig = admin
	s.apply(webApp(0, "")).exits(0)
	s.kubeconfig = user
	s.start("", "set", "image", "deployment/web", "lab/web:v2", healthz).exits(4).said("pods/proxy")
	if generation := s.kubectl("", "get", "deployment/web", "-o=jsonpath={.metadata.generation}"); generation != "1" {
		t.Errorf("the Deployment is at generation %s", generation)
	}
}

func TestACheckWithNobodyToAskIsNoPass(t *testing.T) {
	s := newStage(t)
	s.apply(webApp(0, ""), healthz, "--patience=0").exits(1).reports("has no pod to ask: no ready pod is behind service/web")
	// The Service has no endpoint, as when Prometheus is down.
	down := s.checksFile(`{prometheus: "http://web:80", query: up, min: 1}`)
	result := s.wait("deployment/web", down, "--patience=0", "-o=json").exits(1).result()
	if problem := result.Problems[0]; problem.Reason != "CheckUnanswered" || !strings.Contains(problem.Message, "no endpoints available") {
		t.Errorf("the problem is %+v", problem)
	}
}

func TestAQueryThatPrometheusRefusesIsFoundBeforeAnyWrite(t *testing.T) {
	s := newKubeletStage(t)
	url := s.cluster.Prometheus(t)
	for query, want := range map[string]string{"sum(up": "refused by Prometheus: .*parse error", "up[1m]": "returns a matrix"} {
		s.apply(webApp(0, ""), s.checksFile(fmt.Sprintf(`{prometheus: %q, query: %q, min: 1}`, url, query))).exits(2).said(want)
	}
	s.apply(webApp(0, ""), s.checksFile(fmt.Sprintf(`{prometheus: "%s/wrong", query: up, min: 1}`, url))).exits(2).said("answered 404")
	if written := s.kubectl("", "get", "deployments", "-o=name"); written != "" {
		t.Errorf("this was written: %s", written)
	}
}

func TestABakeComesOnTopOfTheTimeout(t *testing.T) {
	sandboxtest.Slow(t)
	s := newStage(t)
	s.apply(webApp(0, "")).exits(0)
	s.wait("deployment/web", "--timeout=20s", "--bake=21s").exits(0).said("baking for 21s")
}

func TestAPodThatIsReplacedDuringABakeIsWaitedFor(t *testing.T) {
	s := newKubeletStage(t)
	// Each pod is ready only once the test says so.
	open := func() {
		sandboxtest.Eventually(t, "one running pod", func() bool {
			return s.kubectl("", "get", "pods", "-o=jsonpath={.items[*].status.phase}") == "Running"
		})
		s.open(s.firstPod())
	}
	app := strings.Replace(webApp(1, ""), "httpGet: {path: /ready, port: http}", "exec: {command: [cat, /tmp/open]}", 1)
	run := s.apply(app, "--settle=0", "--patience=0", healthz, "--bake=1h")
	open()
	run.shows("baking for")
	s.kubectl("", "delete", "pod", s.firstPod())
	// By the fifth failed probe, more rounds have found no pod than it takes to fail a check.
	sandboxtest.Eventually(t, "the new pod to be unready for a while", func() bool {
		fields := "--field-selector=reason=Unhealthy,involvedObject.name=" + s.firstPod()
		return matches(`\b([5-9]|\d\d+)\b`, s.kubectl("", "get", "events", fields, "-o=jsonpath={.items[*].count}"))
	})
	open()
	pod := s.firstPod()
	s.wait("pod/"+pod, "--settle=0").exits(0)
	s.cluster.SetWeb(t, s.namespace, pod, "ERROR_RATE=1")
	run.exits(1).reports("answered 500 .*" + pod)
}

func TestAQueryIsAboutTheRightPods(t *testing.T) {
	s := newKubeletStage(t)
	url := s.cluster.Prometheus(t)
	store := func(depth int) string {
		return fmt.Sprintf(`---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}, annotations: {prometheus.io/scrape: "true"}}
    spec: {containers: [{name: app, image: "lab/web:v1", env: [{name: QUEUE_DEPTH, value: "%d"}]}]}
`, depth)
	}
	query := fmt.Sprintf(`max(max_over_time(queue_depth{namespace="%s", pod=~"$pods"}[15s]))`, s.namespace)
	flags := []string{"--settle=0", "--patience=5s", s.checksFile(fmt.Sprintf(`{prometheus: %q, query: %q, max: 100}`, url, query))}
	s.apply(store(500)+webApp(0, ""), flags...).exits(1).reports("is 500, above its max of 100")
	// The fix has the name of the broken pod, whose samples are still in the range.
	s.apply(store(1)+webApp(0, ""), flags...).exits(0).said("passed: it is 1")
	// Prometheus does not scrape the only workload that changes.
	s.apply(store(1)+webApp(1, ""), flags...).exits(0).said(`\$pods stands for all pods`)
}
