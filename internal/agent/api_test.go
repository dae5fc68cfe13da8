package agent_test

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestEveryTypeOfJob(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	account := agenttest.NewAccount(t, cluster, namespace)
	caller := api{t, agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir()).URL, account.Token}
	want := func(image string, replicas int32, restarted bool) {
		t.Helper()
		web, err := cluster.Client().AppsV1().Deployments(namespace).Get(t.Context(), "web", metav1.GetOptions{})
		check(t, err)
		template := web.Spec.Template
		if template.Spec.Containers[0].Image != image || *web.Spec.Replicas != replicas || len(template.Annotations) > 0 != restarted {
			t.Fatalf("got %d of %v, want %d of %s", *web.Spec.Replicas, template, replicas, image)
		}
	}
	caller.succeed(applying(namespace, "shop", agenttest.Deployment("app:1", 0, agenttest.Unschedulable)))
	caller.succeed(applying(namespace, "shop", agenttest.Deployment("app:2", 0, agenttest.Unschedulable)))
	if result := caller.succeed(job.Spec{Type: job.Rollback, Namespace: namespace, Release: "shop"}).Rollout(); result.Revision != 3 {
		t.Errorf("got %+v", result)
	}
	want("app:1", 0, false)
	caller.succeed(job.Spec{
		Type: job.SetImage, Namespace: namespace, Target: "deploy/web", Images: []job.Image{{Container: "app", Image: "app:3"}},
	})
	want("app:3", 0, false)
	caller.succeed(job.Spec{Type: job.Rollback, Namespace: namespace, Target: "deploy/web"})
	caller.succeed(job.Spec{Type: job.Restart, Namespace: namespace, Target: "deploy/web"})
	scaleDown := job.Spec{Type: job.Scale, Namespace: namespace, Target: "deploy/web", Replicas: new(int32(1))}
	scaleDown.Wait = new(false)
	caller.succeed(scaleDown)
	want("app:1", 1, true)

	if history := caller.want(200, "GET", "/api/v1/releases/"+namespace+"/shop/history", nil); !strings.Contains(history, "rollback to 1") {
		t.Errorf("the history is %s", history)
	}
	if list := caller.want(200, "GET", "/api/v1/releases?namespace="+namespace, nil); !strings.Contains(list, `"release":"shop"`) {
		t.Errorf("the releases are %s", list)
	}
	graph := caller.want(200, "GET", "/api/v1/objects/deploy/web?namespace="+namespace, nil)
	if !strings.Contains(graph, "apps/Deployment/"+namespace+"/web") {
		t.Errorf("the graph is %s", graph)
	}

	nodes, _ := cluster.SimulatedNodes(t, 1)
	cluster.Kubectl(t, "", "create", "clusterrolebinding", namespace, "--clusterrole=cluster-admin", "--user="+account.User)
	t.Cleanup(func() { cluster.Kubectl(t, "", "delete", "clusterrolebinding", namespace) })
	sandboxtest.Eventually(t, "the node to be drained", func() bool {
		result := caller.end(caller.submit(job.Spec{Type: job.Drain, Nodes: nodes})).Drained()
		return result != nil && result.Verdict == "healthy" && result.Nodes[0].Cordoned
	})
	caller.succeed(job.Spec{Type: job.Cordon, Nodes: nodes})
	if result := caller.succeed(job.Spec{Type: job.Uncordon, Nodes: nodes, AllReasons: true}).Cordons(); result.Nodes[0].Cordoned {
		t.Errorf("the node is left with the reasons %q", result.Nodes[0].Reasons)
	}
	caller.want(409, "POST", "/api/v1/jobs", job.Spec{Type: job.Rollback, Namespace: namespace, Release: "shop", Fingerprint: "stale"})
}

func TestKeysOrderLimitsAndCancelling(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir(), "--max-queued", "12")
	caller := api{t, agent.URL, agenttest.NewAccount(t, cluster, namespace).Token}

	stuck := applying(namespace, "", agenttest.Deployment("unseen/image:1", 1, agenttest.Unschedulable))
	first := caller.submit(stuck, "Idempotency-Key", "k")
	if again := caller.submit(stuck, "Idempotency-Key", "k"); again.ID != first.ID {
		t.Errorf("a repeat made the job %s beside %s", again.ID, first.ID)
	}
	answer := caller.want(422, "POST", "/api/v1/jobs", applying(namespace, "", agenttest.ConfigMap("a", 1)), "Idempotency-Key", "k")
	if !strings.Contains(answer, "keyReused") {
		t.Errorf("got %s", answer)
	}
	scale := job.Spec{Type: job.Scale, Namespace: namespace, Target: "deployment/web", Replicas: new(int32(0))}
	second := caller.submit(scale)
	caller.succeed(applying(namespace, "", agenttest.ConfigMap("beside", 1)))
	third := caller.submit(job.Spec{Type: job.Restart, Namespace: namespace, Target: "deployment/web"})
	caller.want(429, "POST", "/api/v1/jobs", scale)
	queued := decode[struct{ Jobs []job.Job }](t, caller.want(200, "GET", "/api/v1/jobs?state=queued", nil)).Jobs
	if len(queued) != 2 || queued[0].ID != third.ID {
		t.Fatalf("the jobs behind the first are %+v", queued)
	}

	caller.want(202, "POST", "/api/v1/jobs/"+third.ID+"/cancel", nil)
	if ended := caller.end(third); ended.State != job.Cancelled || ended.Result != nil {
		t.Errorf("a job that was cancelled in the queue: %+v", ended)
	}
	next := caller.follow("/api/v1/jobs/" + first.ID + "/events")
	events := []event{next(), next()}
	caller.want(202, "POST", "/api/v1/jobs/"+first.ID+"/cancel", nil)
	for e := next(); e.name != ""; e = next() {
		events = append(events, e)
	}
	if ended := decode[job.Job](t, events[len(events)-1].data); ended.State != job.Cancelled || ended.Rollout() == nil {
		t.Errorf("a job that was cancelled while it ran: %+v", ended)
	}
	next = caller.follow("/api/v1/jobs/"+first.ID+"/events", "Last-Event-ID", "1")
	for i, want := range events[1:] {
		if got := next(); got.data != want.data || got.name == "progress" && got.id != strconv.Itoa(i+2) {
			t.Errorf("after resuming: got %+v, want %+v", got, want)
		}
	}
	if ended := caller.end(second); ended.State != job.Succeeded {
		t.Errorf("the job behind a cancelled one: %+v", ended)
	}
	if answer := caller.want(200, "GET", "/api/v1/jobs/"+first.ID, nil); strings.Contains(answer, "nodeSelector") {
		t.Errorf("the manifest was served back: %s", answer)
	}

	for body, want := range map[string]string{
		`{"type": "apply", "manifests": [{"name": "/etc/hostname", "content": "a: [unseen"}]}`: "/etc/hostname:1",
		`{"type": "apply", "manifests": [{"content": "unseen", "url": "x"}]}`:                  "url: unexpected property",
		`{"type": "restart", "target": "deploy/web", "replicas": 1}`:                           "takes no replicas",
		`{"type": "rollback", "target": "deploy/web", "recreate": true}`:                       "takes no recreate",
		`{"type": "rollback", "release": "shop", "history": -1}`:                               "cannot be negative",
		`{"type": "apply", "manifests": [{"content": ""}], "deleteData": true}`:                "need a release",
		`{"type": "restart", "target": "nothing/web"}`:                                         "no such kind",
		`{"type": "restart", "target": "deploy/web", "timeout": "soon"}`:                       "not a duration",
	} {
		answer := caller.want(422, "POST", "/api/v1/jobs", []byte(body))
		if !strings.Contains(answer, want) || strings.Contains(answer, "unseen") {
			t.Errorf("%s: got %s, want %q", body, answer, want)
		}
	}
	caller.want(413, "POST", "/api/v1/jobs", bytes.Repeat([]byte(" "), job.MostBytes+1), "Expect", "100-continue")
	sandboxtest.Eventually(t, "the rate to be limited", func() bool {
		statuses := make(chan int)
		for range 200 {
			go func() {
				status := 0
				if response, err := caller.open("GET", "/api/v1/nothing", nil); err == nil && response.Body.Close() == nil {
					status = response.StatusCode
				}
				statuses <- status
			}()
		}
		limited := false
		for range 200 {
			limited = <-statuses == http.StatusTooManyRequests || limited
		}
		return limited
	})
	sandboxtest.Eventually(t, "bad tokens to be limited", func() bool {
		for range 100 {
			if status, _ := (api{t, agent.URL, "wrong"}).call("GET", "/api/v1/jobs", nil); status != http.StatusUnauthorized {
				return status == http.StatusTooManyRequests
			}
		}
		return false
	})
}

func TestAJobOutlivesSIGTERMAndAKill(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace, state := cluster.Namespace(t), t.TempDir()
	token := agenttest.NewAccount(t, cluster, namespace).Token
	start := func() (*agenttest.Agent, api) {
		agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", state, "--grace", "0s")
		return agent, api{t, agent.URL, token}
	}
	cluster.Kubectl(t, agenttest.Deployment("app:1", 1, agenttest.Unschedulable), "create", "-n", namespace, "-f", "-")
	agent, caller := start()
	restart := caller.submit(job.Spec{Type: job.Restart, Namespace: namespace, Target: "deploy/web"})
	await := func(action string) {
		t.Helper()
		next := caller.follow("/api/v1/jobs/" + restart.ID + "/events")
		for e := next(); !strings.Contains(e.data, action); e = next() {
			if e.name != "progress" {
				t.Fatalf("got %+v before %s", e, action)
			}
		}
	}
	await(`"configured"`)
	check(t, agent.Cmd.Process.Signal(syscall.SIGTERM))
	if code := agent.ExitCode(t); code != 0 || !strings.Contains(agent.Output(), "handing the job back") {
		t.Fatalf("the agent ended with %d", code)
	}
	agent, caller = start()
	await(`"unchanged"`)
	behind := caller.submit(job.Spec{Type: job.Scale, Namespace: namespace, Target: "deploy/web", Replicas: new(int32(0))})
	agent.Kill()
	_, caller = start()
	await("attempt 3")
	if generation := cluster.Kubectl(t, "", "get", "deploy/web", "-n", namespace, "-o", "jsonpath={.metadata.generation}"); generation != "2" {
		t.Errorf("the Deployment is at generation %s after one restart", generation)
	}
	caller.want(202, "POST", "/api/v1/jobs/"+restart.ID+"/cancel", nil)
	if ended := caller.end(behind); ended.State != job.Succeeded {
		t.Errorf("the job that was accepted just before the kill: %+v", ended)
	}
}
