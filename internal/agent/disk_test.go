package agent_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/disktest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func awaitStatus(a api, path string, want int) {
	a.Helper()
	sandboxtest.Eventually(a, fmt.Sprint(path, " to answer ", want), func() bool {
		status, _ := a.call("GET", path, nil)
		return status == want
	})
}

func TestTheAgentIsUnreadyOnAFullDiskAndThenGoesOn(t *testing.T) {
	t.Parallel()
	cluster, disk := sandboxtest.Shared(t), disktest.Mount(t)
	namespace := cluster.Namespace(t)
	var received sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.Store(gjson.GetBytes(body, "type").Str+" "+gjson.GetBytes(body, "subject").Str, true)
	}))
	t.Cleanup(hook.Close)
	config := writeFile(t, "feed.yaml",
		fmt.Sprintf("watches: [{kind: configmaps, namespaces: [%s]}]\nsinks: [{url: %q, jobs: true}]", namespace, hook.URL))
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", disk.Dir, "--config", config)
	caller := api{t, agent.URL, agenttest.NewAccount(t, cluster, namespace).Token}
	agent.Await(t, "running the feed")

	for round := range 2 {
		name := fmt.Sprint("round", round)
		// The job runs until its ConfigMap is marked as done, and another waits behind it.
		waiting := applying(namespace, "", agenttest.ConfigMap(name, 1))
		waiting.HealthyWhen = map[string]string{"ConfigMap": "has(object.data.done)"}
		running := caller.submit(waiting)
		queued := caller.submit(applying(namespace, "", agenttest.ConfigMap(name, 2)))
		next := caller.follow("/api/v1/jobs/" + running.ID + "/events")
		sandboxtest.Eventually(t, "the job to run", func() bool { return agenttest.ValueOf(t, cluster, namespace, name) == "1" })

		free := disk.Fill()
		var large strings.Builder
		for range 1000 {
			large.WriteString(rand.Text())
		}
		refused := applying(namespace, "", agenttest.ConfigMap(name+"-refused", &large))
		if answer := caller.want(503, "POST", "/api/v1/jobs", refused, "Idempotency-Key", name); !strings.Contains(answer, "the disk is full") {
			t.Errorf("got %s", answer)
		}
		caller.want(503, "GET", "/readyz", nil)
		caller.want(200, "GET", "/healthz", nil)
		cluster.Kubectl(t, "", "-n", namespace, "patch", "configmap", name, "-p", `{"data": {"done": "yes"}}`)
		cluster.Kubectl(t, "", "-n", namespace, "create", "configmap", name+"-meanwhile")
		caller.want(503, "GET", "/readyz", nil)

		free()
		awaitStatus(caller, "/readyz", 200)
		last := next()
		for last.name == "progress" {
			last = next()
		}
		if ended := decode[job.Job](t, last.data); ended.State != job.Succeeded || ended.Attempts != 1 {
			t.Errorf("the job that was running: %+v", last)
		}
		for _, accepted := range []job.Job{queued, caller.submit(refused, "Idempotency-Key", name)} {
			if ended := caller.end(accepted); ended.State != job.Succeeded {
				t.Errorf("a job after the disk was full: %+v", ended)
			}
		}
		for _, want := range []string{"change.add /ConfigMap/" + namespace + "/" + name + "-meanwhile", "job.ended " + running.ID} {
			sandboxtest.Eventually(t, want, func() bool {
				_, found := received.Load("dev.landfall." + want)
				return found
			})
		}
	}
	if output := agent.Output(); strings.Contains(output, "damaged") || strings.Contains(output, "will miss") {
		t.Errorf("a full disk has lost something:\n%s", output)
	}

	disk.Fill()
	awaitStatus(caller, "/readyz", 503) // with no request that writes
	check(t, agent.Cmd.Process.Signal(syscall.SIGTERM))
	if code := agent.ExitCode(t); code != 0 {
		t.Errorf("exit %d after SIGTERM on a full disk", code)
	}
}
