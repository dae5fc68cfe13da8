package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// These tests of canaries need the real kubelet. Those that do not are in canary_copies_test.go.

// servedWeb is the test app as one would run it without losing a request: a pod serves on while its Service drops it.
// It takes its settings from a ConfigMap.
func servedWeb(replicas int, image, settings string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {%s}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {prometheus.io/scrape: "true"}}
    spec:
      containers:
        - {name: app, image: %q, ports: [{containerPort: 8080}],
          envFrom: [{configMapRef: {name: settings}}], lifecycle: {preStop: {sleep: {seconds: 25}}},
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 30}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
`, settings, replicas, image)
}

const (
	badRequests = `sum(http_requests_total{code=~"5..", pod=~"$pods"}) # a comment`
	allRequests = `http_requests_total{pod=~"$pods"}`
)

func (s *stage) comparison() string {
	return s.checksFile(fmt.Sprintf(`{prometheus: %q, bad: %q, total: %q}`, s.cluster.Prometheus(s), badRequests, allRequests))
}

// stable describes all that a failed canary must leave as it was.
func (s *stage) stable() string {
	s.Helper()
	const fields = `{range .items[*]}{.kind} {.metadata.name} {.metadata.uid} {.metadata.generation} {.metadata.deletionTimestamp} ` +
		`{.data} {.status.containerStatuses[*].restartCount}{"\n"}{end}`
	return s.kubectl("", "get", "deployments,pods,configmaps,secrets", "--selector=!landfall.dev/canary,!job-name,!landfall.dev/record",
		"-o=jsonpath="+fields)
}

func (s *stage) isAsBefore(before string) {
	s.Helper()
	if after := s.stable(); after != before {
		s.Errorf("the stable objects were\n%sand are\n%s", before, after)
	}
	s.hasNoCopies()
}

func (s *stage) hasNoCopies() {
	s.Helper()
	if left := s.kubectl("", "get", "deployments,configmaps,secrets", "--selector=landfall.dev/canary", "-o=name"); left != "" {
		s.Errorf("these copies are left:\n%s", left)
	}
}

func (s *stage) awaitOnlyPods(count int) {
	s.Helper()
	sandboxtest.Eventually(s, "the other pods to end", func() bool {
		pods, err := s.cluster.Client().CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{})
		return err == nil && len(pods.Items) == count
	})
}

func TestACanaryStopsAVersionThatFailsAFifthOfItsRequests(t *testing.T) {
	s := newKubeletStage(t)
	flags := []string{"--release=shop", "--settle=0", "--canary=25,50", "--restart-on-config-change", s.comparison()}
	s.apply(servedWeb(3, "lab/web:v1", "ERROR_RATE: '0'"), flags...).exits(0).said("skipping the canary: this is a first install")
	calls := s.cluster.StartCaller(t, s.namespace, "http://web", 60)
	before := s.stable()

	// A bake of an hour would outlast the test, if the failure waited for it.
	s.apply(servedWeb(3, "lab/web:v1", "ERROR_RATE: '0.2'"), append(flags, "--bake=1h")...).exits(1).
		said(`canary step 1 of 2: 1 new pod beside 3 old \(25%\)`).
		reports(`deployment/web failed .*is worse: \d+ of \d+ \(\S+%\) on the new pods, against 0 of \d+`).
		reports(`stopped at step 1 of 2.*new pods: [1-9]\d* of \d+.*old pods: 0 of [1-9]`)
	s.isAsBefore(before)
	status := s.start("", "status", "shop").exits(0).reports("tried the images: lab/web:v1")
	if strings.Contains(status.stdout.String(), "not this release's") {
		t.Errorf("the canary's pod is taken for a stranger:\n%s", status.stdout.String())
	}
	if _, failed := calls(); failed == 0 {
		t.Error("no request reached the canary through the Service")
	}
}

func TestAGoodVersionPassesItsCanaryWithNoFailedRequest(t *testing.T) {
	s := newKubeletStage(t)
	s.apply(servedWeb(2, "lab/web:v1", ""), "--settle=0").exits(0)
	calls := s.cluster.StartCaller(t, s.namespace, "http://web", 100)

	result := s.start("", "set", "image", "deployment/web", "lab/web:v2", "--settle=0", "--canary=30,50", s.comparison(), healthz, "-o=json").
		exits(0).said(`step 2 of 2 passed.*deployment/web configured.*deployment/web-canary-\w+ deleted.*running 1 check`).result()
	s.hasNoCopies()
	s.awaitOnlyPods(3)
	if sent, failed := calls(); failed > 0 || sent < 2000 {
		t.Errorf("%d of %d requests failed", failed, sent)
	}
	for i, step := range result.Canary.Steps {
		web := step.Workloads[0]
		if figures := web.Comparisons[0]; web.NewPods != i+1 || web.OldPods != 2 || figures.New.Total < 500 || figures.Old.Total < 500 {
			t.Errorf("step %d is %+v", i+1, step)
		}
	}
	// Whether the garbage collector has stopped the copy's pods by the end of the run depends on how busy the cluster is.
	isOfSlowCluster := func(warning string) bool { return strings.Contains(warning, "has not stopped their pods") }
	warnings := slices.DeleteFunc(slices.Clone(result.Warnings), isOfSlowCluster)
	if len(result.Canary.Steps) != 2 || len(warnings) > 0 {
		t.Errorf("the result is %+v", result)
	}
}

func TestAFailedCanaryLeavesTheConfigurationThatItsHookNeeded(t *testing.T) {
	s := newKubeletStage(t)
	const uses = "envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: db}}], "
	version := func(name, script string) string {
		return `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: ` + name + `}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PASSWORD: ` + name + `-hunter2}}
` + deployment("web", "", uses+shell(script))
	}
	const hook = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: migration}, data: {STEP: two}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {landfall.dev/hook: before}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: app, image: "lab/app:v1", command: [sh, -c, 'test "$MODE $STEP ${#PASSWORD}" = "newer two 13"'],
          envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: migration}}, {secretRef: {name: db}}]}
`
	_, job, _ := strings.Cut(hook, "}}\n")
	syncHook := strings.Replace(job, "migrate, annotations: {landfall.dev/hook: before}",
		"seed, annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: '-1'}", 1)
	s.apply(version("old", "exec sleep 3600"), "--release=shop", "--settle=0").exits(0)
	// The rollback must not take this back either.
	s.kubectl("", "patch", "configmap/settings", "-p", `{"data": {"MODE": "by hand"}}`)
	before := s.stable()

	bad := version("newer", `echo "FATAL: $MODE mode cannot use $PASSWORD"; exit 3`) + hook + syncHook
	run := s.apply(bad, "--release=shop", "--hooks", "--canary=10", "--rollback-on-failure", "--max-restarts=0", "--bake=1h").exits(1).
		said("job/migrate.*job/seed.*canary step 1 of 1").
		reports(`deployment/web failed .*in its canary, container "app" .*exit 3.*FATAL: newer mode cannot use \[redacted\]`).
		reports("rolled shop back to revision 1; healthy")
	if strings.Contains(run.stdout.String()+run.stderr.String(), "hunter2") {
		t.Error("the password is shown")
	}
	s.isAsBefore(before)
}

func TestTooLittleTrafficIsNoPass(t *testing.T) {
	s := newKubeletStage(t)
	s.apply(servedWeb(1, "lab/web:v1", "TRAFFIC: '1'"), "--settle=0").exits(0)
	before := s.stable()

	ctx, expire := sandboxtest.ManualDeadline(t)
	check := rollout.Check{Prometheus: s.cluster.Prometheus(t), Bad: badRequests, Total: allRequests}
	options := release.Options{Canary: []int{50}, Policy: rollout.Policy{Settle: -1, Checks: []rollout.Check{check}}}
	options.Progress = func(event rollout.Event) {
		if step := event.Canary; step != nil && len(step.Workloads[0].Comparisons) > 0 && step.Workloads[0].Comparisons[0].New.Total > 1 {
			expire()
		}
	}
	objects := sandboxtest.Must(manifest.Parse("web.yaml", []byte(servedWeb(1, "lab/web:v2", "TRAFFIC: '1'"))))(t)
	result := sandboxtest.Must(release.Apply(ctx, agenttest.Connect(t, s.cluster, s.namespace).InNamespace(s.namespace), objects, options))(t)
	problem := result.Problems[0]
	if result.Verdict != rollout.Timeout || problem.Reason != "CheckInconclusive" || problem.Object.Name != "web" ||
		!matches(`too little traffic; the new pods had [1-9]\d* requests and the old [1-9]\d*, and each side needs 500`, problem.Message) {
		t.Errorf("got %s with %+v", result.Verdict, result.Problems)
	}
	s.isAsBefore(before)
}

func TestALaterStepDoesNotWaitAgainForThePodsOfAnEarlierOne(t *testing.T) {
	s := newKubeletStage(t)
	s.apply(deployment("web", "", shell("exec sleep 3600")), "--settle=0").exits(0)

	// Both steps have the same one pod.
	options := release.Options{Canary: []int{10, 20}, Policy: rollout.Policy{Settle: time.Second}}
	step, settled := 0, map[int]bool{}
	options.Progress = func(event rollout.Event) {
		if event.Canary != nil {
			step = event.Canary.Number
		}
		if strings.HasPrefix(event.Object.Name, "web-canary-") && strings.Contains(event.Message, "settling") {
			settled[step] = true
		}
	}
	objects := sandboxtest.Must(manifest.Parse("web.yaml", []byte(deployment("web", "", shell("exec sleep 7200")))))(t)
	cluster := agenttest.Connect(t, s.cluster, s.namespace).InNamespace(s.namespace)
	result := sandboxtest.Must(release.Apply(t.Context(), cluster, objects, options))(t)
	if result.Verdict != rollout.Healthy || step != 2 || settled[2] {
		t.Errorf("got %s after step %d, and the pod settled in %v", result.Verdict, step, settled)
	}
}
