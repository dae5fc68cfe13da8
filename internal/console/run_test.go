package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// start runs a command of Landfall's beside the test.
func (f *fixture) start(args ...string) *agenttest.Process {
	return agenttest.Start(f, nil, sandboxtest.Binary(f), append(args, "-n", f.namespace, "--kubeconfig", f.cluster.Kubeconfig())...)
}

const laterWave = `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: late, annotations: {landfall.dev/wave: "1"}}}
`

// migration is a hook that runs until the test lets it end.
const migration = `
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {landfall.dev/hook: before}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "lab/app:v1", command: [sh, -c, "until [ -e /tmp/go ]; do sleep 0.2; done; sleep 1"]}]
`

const phaseTitles = `[...document.querySelectorAll(".phase h3")].map((h) => h.children[2].textContent + ": " + h.children[3].textContent)`

func followARun(f *fixture, browser context.Context) {
	f.apply("shop", app("v1", 1))
	f.kubectl("", "rollout", "status", "deployment/web")
	token := f.token(f.user("*", "*"))
	b := f.agent(f.cluster.Kubeconfig()).newTab(browser)
	b.open(b.release("shop"))
	b.signIn(token)
	b.awaitText("#deployed", "lab/app:v1")
	b.want(`$("#rollback")`, "null")

	deploy := f.start("apply", "--release", "shop", "--canary", "50", "--bake", "1s", "--message", markup, "--commit", "4f1c9ab",
		"-f", f.file("app.yaml", app("v2", 1)+laterWave+migration))
	b.awaitText("#under-way", "before hooks")
	b.want(`$("main").textContent.match(/killed|drift/)`, "null")
	b.press("#under-way a")
	b.awaitText(".phase", "job/migrate progressing")
	b.want(phaseTitles, "Before hooks: under way")
	sandboxtest.Eventually(f, "the hook's pod to run", func() bool {
		return strings.Contains(f.kubectl("", "get", "pods", "-l", "job-name=migrate"), "Running")
	})
	f.kubectl("", "exec", "job/migrate", "--", "sh", "-c", ": > /tmp/go")
	if code := deploy.ExitCode(f); code != 0 {
		f.Fatalf("the deploy exited with %d:\n%s", code, deploy.Output())
	}
	b.awaitText("#run-2 h2", "healthy")
	b.want(phaseTitles, "Before hooks: done,Canary step 1 of 1: done,Wave 0: done,Wave 1: done,Removal of the canary: done,Checks: done")
	b.awaitText(".plot", "1 new pod beside 1 old (50%)")
	b.want(`Math.round(100 * $(".plot .new").getBoundingClientRect().width / $(".plot .old").getBoundingClientRect().width)`, "50")
	b.open(b.release("shop"))
	b.wantInert("#deployed")
	b.awaitText("#deployed", "4f1c9ab")
	b.awaitText("#deployed", "lab/app:v2")

	broken := strings.Replace(app("v2", 1), "envFrom:", "env: [{name: BREAK, value: crash}]\n        envFrom:", 1)
	b.open(b.submit(token, map[string]any{
		"type": "apply", "namespace": f.namespace, "release": "shop", "manifests": []map[string]string{{"name": "app.yaml", "content": broken}},
		"canary": []int{50}, "rollbackOnFailure": true,
	}))
	b.awaitText("#verdict", "failed")
	b.awaitText("#progress", "Canary step 1 of 1failed")
	b.awaitText("#progress", "Rollbackdone")
	b.awaitText(".plot", "1 new pod beside 1 old")
	b.open(b.release("shop") + "/run")
	b.awaitText("#run-3", "Canary step 1 of 1failed")
	b.awaitText("#run-3", "FATAL: told to crash")
	b.awaitText("#run-4", "rollback to 2")
	b.want(`$("#rollback")`, "null")

	f.apply("shop", app("v2", 1))
	b.open(b.release("shop"))
	b.awaitText("#earlier-failure", "exit 3")
}

// submit gives a job to the agent's API, and returns the path of its page.
func (s *server) submit(token string, spec map[string]any) string {
	body := bytes.NewReader(sandboxtest.Must(json.Marshal(spec))(s))
	request := sandboxtest.Must(http.NewRequestWithContext(s.Context(), http.MethodPost, s.base+"/api/v1/jobs", body))(s)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response := sandboxtest.Must(s.newClient().http.Do(request))(s)
	defer func() { _ = response.Body.Close() }()
	var answer struct{ ID, Detail string }
	agenttest.Check(s, json.NewDecoder(response.Body).Decode(&answer))
	if answer.ID == "" {
		s.Fatalf("the job was refused: %s", answer.Detail)
	}
	return "/jobs/" + answer.ID
}

func TestARunThatGaveUpOrDiedSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	c := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("get list watch", "*")))
	stuck := f.file("app.yaml", strings.Replace(app("v1", 1), "terminationGracePeriodSeconds: 0", "schedulerName: nobody", 1))

	killed := f.start("apply", "--release", "shop", "-f", stuck)
	c.await(c.release("shop"), "Revision 1 is being deployed")
	killed.Kill()
	f.kubectl("", "patch", "lease/landfall.shop", "--type=merge", "-p", `{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}`)
	c.await(c.release("shop"), "revision 1 was left unfinished")

	// On a slow cluster the time can run out before the run has made a revision.
	sandboxtest.Eventually(t, "a revision that timed out", func() bool {
		f.start("apply", "--release", "shop", "-f", stuck, "--timeout", "3s").ExitCode(t)
		return strings.Contains(f.kubectl("", "get", "secrets", "--show-labels"), "status=timeout")
	})
	c.await(c.release("shop"), "and still not ready")
	c.await("/?namespace="+f.namespace, "1 timed out")
}

func TestOnlyADeployThatGaveUpIsShownAsTimedOut(t *testing.T) {
	for _, test := range []struct {
		now, want           rollout.Verdict
		status, description string
	}{
		{rollout.Progressing, rollout.Timeout, "timeout", "apply"},
		{rollout.Healthy, rollout.Healthy, "timeout", "apply"},
		{rollout.Failed, rollout.Failed, "timeout", "apply"},
		{rollout.Progressing, rollout.Progressing, "pending", "apply"},
		{rollout.Progressing, rollout.Progressing, "failed", "apply"},
		{rollout.Progressing, rollout.Timeout, "failed", `Upgrade "shop" failed: timed out waiting for the condition`},
		{rollout.Progressing, rollout.Timeout, "failed", `Release "shop" failed: context deadline exceeded`},
	} {
		if got := presentVerdict(test.now, graph.Revision{Status: test.status, Description: test.description}); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestACanarysStepsArePlottedOnOneScale(t *testing.T) {
	step := func(onNew, onOld rollout.Requests) timeline.Phase {
		workload := rollout.CanaryWorkload{Percent: 10, Comparisons: []rollout.Comparison{{New: onNew, Old: onOld}}}
		return timeline.Phase{Canary: &rollout.CanaryStep{Workloads: []rollout.CanaryWorkload{workload}}}
	}
	for want, phases := range map[string][]timeline.Phase{
		"25.0 0.0, 100.0 5.0, ": {
			step(rollout.Requests{Bad: 5, Total: 100}, rollout.Requests{Total: 900}),
			step(rollout.Requests{Bad: 20, Total: 100}, rollout.Requests{Bad: 9, Total: 900}),
		},
		"0.0 0.1, ": {step(rollout.Requests{}, rollout.Requests{Bad: 1, Total: 100000})},
	} {
		got := ""
		for _, phase := range phases {
			plot := plotCanary(phase.Canary, worstRate(phases))[0].Comparisons[0]
			got += fmt.Sprintf("%s %s, ", plot.New.Length, plot.Old.Length)
		}
		if got != want {
			t.Errorf("the bars are %q, want %q", got, want)
		}
	}
}
