package scenario

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	crash = `echo "FATAL: code $((6*7))"; exit 3`
	// gated is ready once the test has called open.
	gated = `readinessProbe: {exec: {command: [cat, /tmp/open]}, periodSeconds: 1}`
)

func (s *stage) open(workload string) {
	s.Helper()
	s.kubectl("", "exec", workload, "--", "touch", "/tmp/open")
}

func (s *stage) restrictTo(resources ...string) {
	s.Helper()
	rule := rbacv1.PolicyRule{APIGroups: []string{"", "apps"}, Resources: resources, Verbs: []string{"*"}}
	s.kubeconfig = sandboxtest.WriteKubeconfig(s, s.cluster.User(s, s.namespace, rule))
}

func TestSecretMadeLateByAJob(t *testing.T) {
	s := newKubeletStage(t)
	job := `---
apiVersion: batch/v1
kind: Job
metadata: {name: make-secret}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v2", ` + shell(`until [ -e /tmp/open ]; do sleep 1; done`) + `}]}
`
	web := deployment("web", "volumes: [{name: tls, secret: {secretName: tls}}]", "volumeMounts: [{name: tls, mountPath: /tls}]")
	run := s.apply(job+web, "--patience=1s", "--settle=0").shows(`secret "tls" not found`)
	// By the fifth complaint, the patience is long over and the kubelet's next try is further away than it.
	sandboxtest.Eventually(t, "the kubelet to back off", func() bool {
		events := s.kubectl("", "get", "events", "--field-selector=reason=FailedMount",
			`-o=jsonpath={range .items[*]}{.count} {.message}{"\n"}{end}`)
		return matches(`(?m)^([5-9]|\d\d+) [^\n]*secret "tls" not found`, events)
	})
	s.kubectl("", "wait", "--for=condition=Ready", "--timeout=2m", "pod", "-l", "job-name=make-secret")
	s.kubectl("", "create", "secret", "generic", "tls", "--from-literal=key=value")
	s.open("job/make-secret")
	run.exits(0)
}

func TestEvictedPodIsWaitedFor(t *testing.T) {
	s := newKubeletStage(t)
	run := s.apply(deployment("web", "", gated+", "+shell("sleep 86400")), "--max-restarts=0", "--patience=0", "--settle=0").
		shows("readiness probe failed")
	pod := s.kubectl("", "get", "pods", "-o=jsonpath={.items[0].metadata.name}")
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod, Namespace: s.namespace}}
	if err := s.cluster.Client().PolicyV1().Evictions(s.namespace).Evict(t.Context(), eviction); err != nil {
		t.Fatal(err)
	}
	run.shows("a pod was evicted")
	s.wait("pod/"+pod, "--for=deleted").exits(0)
	s.kubectl("", "wait", "--for=jsonpath={.status.phase}=Running", "--timeout=2m", "pod", "--all")
	s.open("deployment/web")
	run.exits(0)
}

func TestDeletedWhileFollowed(t *testing.T) {
	s := newStage(t)
	run := s.apply(deployment("web", "nodeSelector: {disk: unobtainium}", "")).shows("cannot be scheduled")
	s.kubectl("", "delete", "deployment", "web")
	run.exits(1).reports("deleted while it was being followed")
}

func TestTemplateReplacedWhileFollowed(t *testing.T) {
	s := newStage(t)
	run := s.apply(deployment("web", "nodeSelector: {disk: unobtainium}", "")).shows("cannot be scheduled")
	s.kubectl("", "patch", "deployment", "web", "-p", `{"spec":{"replicas":0,"template":{"spec":{"nodeSelector":null}}}}`)
	run.exits(0).said("someone else changed the pod template of deployment/web")
}

func TestALogThatIsMissedAtTheVerdictIsAskedForAgain(t *testing.T) {
	s := newKubeletStage(t)
	relay := s.cluster.Relay(t)
	s.kubeconfig = relay.Kubeconfig()
	var asked sync.Map
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, before := asked.LoadOrStore(r.URL.String(), true); before || !strings.HasSuffix(r.URL.Path, "/log") {
			next.ServeHTTP(w, r)
			return
		}
		delay.For(r.Context(), 200*time.Millisecond) // and then an empty log
	})
	pod := `{apiVersion: v1, kind: Pod, metadata: {name: once}, ` +
		`spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v2", ` + shell(crash) + `}]}}`
	s.apply("---\n"+pod, "--settle=1m").exits(1).reports("FATAL: code 42")
}

func TestWithoutLogsOrEvents(t *testing.T) {
	s := newKubeletStage(t)
	s.restrictTo("deployments", "replicasets", "pods")
	s.apply(deployment("web", "", shell(crash)), "--max-restarts=0", "--settle=1m").exits(1).
		reports("exit 3").said("may not read the logs").said("may not watch the events")
}

func TestWithoutPods(t *testing.T) {
	s := newKubeletStage(t)
	s.restrictTo("deployments")
	s.apply(deployment("web", "", "")).exits(0).said("judged by their counters")
	s.apply(deployment("web", "nodeSelector: {disk: unobtainium}", ""), "--timeout=10s").exits(3)
}

func TestWorkloadThatMayNotBeWatched(t *testing.T) {
	s := newStage(t)
	rule := rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"get", "create", "patch"}}
	s.kubeconfig = sandboxtest.WriteKubeconfig(t, s.cluster.User(t, s.namespace, rule))
	s.apply(deployment("web", "", "")).exits(4).said("follow deployment/web.*forbidden")
}

func TestSecretsInALogAreHidden(t *testing.T) {
	s := newKubeletStage(t)
	const given, standing = "hunter2-in-the-input", "swordfish-in-the-cluster"
	s.kubectl("", "create", "secret", "generic", "standing", "--from-literal=B="+standing)
	manifests := "{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {A: " + given + "}}\n" +
		deployment("web", "", "envFrom: [{secretRef: {name: given}}, {secretRef: {name: standing}}], "+
			shell(`echo "login $A $B"; printf %s $B | base64; echo "gave up on $B" >/dev/termination-log; exit 1`))
	for _, flags := range [][]string{nil, {"-o", "json"}} {
		run := s.apply("---\n"+manifests, append(flags, "--max-restarts=0", "--settle=1m")...).exits(1).
			reports(`gave up on \[redacted].*login \[redacted] \[redacted]`)
		for _, value := range []string{given, standing, base64.StdEncoding.EncodeToString([]byte(standing))} {
			if strings.Contains(run.stdout.String()+run.stderr.String(), value) {
				t.Errorf("the output holds %q", value)
			}
		}
	}
}

func TestALogIsWithheldIfItsSecretsMayNotBeRead(t *testing.T) {
	s := newKubeletStage(t)
	const value = "swordfish-in-the-cluster"
	s.kubectl("", "create", "secret", "generic", "standing", "--from-literal=B="+value)
	s.restrictTo("deployments", "replicasets", "pods", "pods/log", "events")
	leaky := deployment("web", "", "envFrom: [{secretRef: {name: standing}}], "+shell(`echo "login $B"; exit 5`))
	applied := s.apply(leaky, "--max-restarts=0", "--settle=1m").exits(1).reports("exit 5").said("secret/standing .* withheld")
	// A pod that uses no Secret keeps its log.
	s.apply(deployment("plain", "", shell(crash)), "--max-restarts=0", "--settle=1m").exits(1).reports("FATAL: code 42")
	// A container that has just been restarted shows no failure.
	s.awaitStatus("deploy/plain", "FATAL: code 42")
	for name, run := range map[string]*run{"apply": applied, "status": s.awaitStatus("deploy/web", "exit 5")} {
		if output := run.stdout.String() + run.stderr.String(); strings.Contains(output, value) || !strings.Contains(output, "withheld") {
			t.Errorf("%s: want the log withheld, and that said:\n%s", name, output)
		}
	}
}

func TestRequestsDoNotGrowWithObjects(t *testing.T) {
	s := newStage(t)
	relay := s.cluster.Relay(t)
	s.kubeconfig = relay.Kubeconfig()
	var manifests string
	for i := range 20 {
		manifests += strings.Replace(deployment(fmt.Sprint("web", i), "", ""), "spec:\n", "spec:\n  replicas: 0\n", 1)
	}
	s.kubectl(manifests, "apply", "-f", "-")
	s.start(manifests, "wait", "-f", "-").exits(0)
	reads := map[string]int{}
	for _, request := range relay.Requests() {
		if strings.Contains(request.Path, "/namespaces/") {
			reads[fmt.Sprint(request.Path, " watch=", request.Watch)]++
		}
	}
	// A list and a watch each of Deployments, ReplicaSets, pods and events.
	for read, times := range reads {
		if times > 1 || len(reads) > 8 {
			t.Errorf("%s was asked for %d times, among %d reads", read, times, len(reads))
		}
	}
}

func TestCutConnection(t *testing.T) {
	s := newKubeletStage(t)
	relay := s.cluster.Relay(t)
	s.kubeconfig = relay.Kubeconfig()
	run := s.apply(deployment("web", "", gated), "--settle=0").shows("readiness probe failed")
	relay.Cut()
	s.open("deployment/web")
	s.kubectl("", "rollout", "status", "deployment/web")
	run.shows("")
	relay.Restore()
	run.exits(0)
}

func TestAStumbleAtTheDeadlineDoesNotCostTheVerdict(t *testing.T) {
	sandboxtest.Slow(t)
	s := newStage(t)
	relay := s.cluster.Relay(t)
	s.kubeconfig = relay.Kubeconfig()
	var stumbled atomic.Bool
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/version" && stumbled.CompareAndSwap(false, true) {
			http.Error(w, "upstream trouble", http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	})
	s.wait("configmap/late", "--for=exists", "--timeout=20s").exits(3)
	if !stumbled.Load() {
		t.Error("the fault never struck")
	}
}

// The pod is ready and only has to settle, so silence alone would make it look healthy.
func TestSilenceIsNoSuccess(t *testing.T) {
	for name, silence := range map[string]func(*sandboxtest.Relay){
		"cut":     func(r *sandboxtest.Relay) { r.Cut() },
		"stalled": func(r *sandboxtest.Relay) { r.Stall() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newKubeletStage(t)
			s.apply(deployment("web", "", ""), "--settle=0").exits(0)
			relay := s.cluster.Relay(t)
			s.kubeconfig = relay.Kubeconfig()
			// The settle counts from the container's start, and must end before the timeout.
			started := s.kubectl("", "get", "pods", "-o=jsonpath={.items[0].status.containerStatuses[0].state.running.startedAt}")
			settle := time.Since(sandboxtest.Must(time.Parse(time.RFC3339, started))(t)) + 30*time.Second
			run := s.wait("deployment/web", "--settle="+settle.String(), "--timeout=40s").shows("settling")
			silence(relay)
			run.exits(4).said("cannot be reached")
		})
	}
}
