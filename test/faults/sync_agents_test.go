package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// syncAgents are two replicas of the agent. The one that runs the sync can be killed at any of its writes.
type syncAgents struct {
	t       *testing.T
	sandbox *sandboxtest.Cluster
	cluster *kube.Cluster
	config  string
	home    string
	live    []*syncAgent
	// countdown is how many more writes may pass. dead gets the replica that made the last.
	countdown atomic.Int32
	dead      chan *syncAgent
}

type syncAgent struct {
	*agenttest.Agent
	// started is closed once Agent is set.
	started chan struct{}
}

func startSyncAgents(t *testing.T, sandbox *sandboxtest.Cluster, cluster *kube.Cluster, url string) *syncAgents {
	account := agenttest.NewAccount(t, sandbox, cluster.Namespace())
	a := &syncAgents{t: t, sandbox: sandbox, cluster: cluster, home: sandbox.Namespace(t), dead: make(chan *syncAgent, 1)}
	a.config = filepath.Join(t.TempDir(), "agent.yaml")
	const format = "syncs: [{name: shop, url: %q, serviceAccount: %s/%s, interval: 1s, webhookSecret: %s}]"
	agenttest.Check(t, os.WriteFile(a.config, fmt.Appendf(nil, format, url, account.Namespace, account.Name, webhookSecret), 0o600))
	a.add()
	a.add()
	return a
}

func (a *syncAgents) add() {
	relay, agent := a.sandbox.Relay(a.t), &syncAgent{started: make(chan struct{})}
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		isOfRun := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && strings.Contains(r.URL.Path, a.cluster.Namespace()) &&
			!strings.Contains(r.URL.Path, "/leases") && !strings.Contains(r.URL.Path, "landfall-source.")
		if !isOfRun || a.countdown.Add(-1) != 0 {
			next.ServeHTTP(w, r)
			return
		}
		// The write arrives, and its writer never learns of that.
		next.ServeHTTP(httptest.NewRecorder(), r)
		<-agent.started
		agent.Kill()
		a.dead <- agent
	})
	args := []string{"--kubeconfig", relay.Kubeconfig(), "--config", a.config, "--state", a.t.TempDir()}
	agent.Agent = agenttest.StartAgent(a.t, a.sandbox, a.home, []string{"TMPDIR=" + a.t.TempDir()}, args...)
	close(agent.started)
	a.live = append(a.live, agent)
}

// replace starts another replica if one has been killed. Its Leases would last for 15 seconds, which the test can afford
// only once, so with hurry they are deleted.
func (a *syncAgents) replace(hurry bool) (wasKilled bool) {
	select {
	case dead := <-a.dead:
		a.live = slices.DeleteFunc(a.live, func(agent *syncAgent) bool { return agent == dead })
		if hurry {
			a.freeLeases(dead)
		}
		a.add()
		return true
	default:
		return false
	}
}

func (a *syncAgents) freeLeases(dead *syncAgent) {
	ctx, holder := a.t.Context(), fmt.Sprintf("(pid %d,", dead.Cmd.Process.Pid)
	for _, lease := range sandboxtest.Must(kube.List[coordinationv1.Lease](ctx, a.cluster, a.cluster.Namespace(), kube.Selector{}))(a.t) {
		if lease.Spec.HolderIdentity != nil && strings.Contains(*lease.Spec.HolderIdentity, holder) {
			agenttest.Check(a.t, kube.Delete[coordinationv1.Lease](ctx, a.cluster, "", lease.Name, kube.DeleteOptions{UID: lease.UID}))
		}
	}
}

// announce sends a webhook to one replica, which may be the standby. If that has just died, the next poll finds the commit.
func (a *syncAgents) announce(turn int) { sendWebhook(a.t, a.live[turn%len(a.live)].URL+"/hooks/shop") }

const webhookSecret = "a-secret-of-the-test"

func sendWebhook(t *testing.T, url string) {
	request := sandboxtest.Must(http.NewRequest(http.MethodPost, url, strings.NewReader("{}")))(t)
	request.Header.Set("X-Gitlab-Token", webhookSecret)
	request.Header.Set("X-Gitlab-Event", "Push Hook")
	if response, err := http.DefaultClient.Do(request); err == nil {
		_ = response.Body.Close()
	}
}

// hookRunner ends the hooks' Jobs, and counts how often each hook of each version has completed.
type hookRunner struct {
	mu        sync.Mutex
	completed map[string]int
}

func runHooks(t *testing.T, cluster *kube.Cluster) *hookRunner {
	h := &hookRunner{completed: map[string]int{}}
	jobs := sandboxtest.Must(cluster.ResourceNamed(t.Context(), "jobs.batch"))(t)
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		err := jobs.Watch(t.Context(), kube.WatchOptions{Namespace: cluster.Namespace()}, func(event kube.WatchEvent) error {
			var job batchv1.Job
			if json.Unmarshal(event.Object, &job) != nil || event.Type == kube.Deleted || len(job.Status.Conditions) > 0 {
				return nil
			}
			return h.end(t.Context(), cluster, &job)
		})
		if t.Context().Err() == nil {
			t.Error("the hooks are no longer run:", err)
		}
	}()
	return h
}

func (h *hookRunner) end(ctx context.Context, cluster *kube.Cluster, job *batchv1.Job) error {
	now := metav1.Now()
	job.Status = batchv1.JobStatus{Succeeded: 1, StartTime: &now, CompletionTime: &now, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	if job.Labels["fails"] == "true" {
		job.Status = batchv1.JobStatus{Failed: 1, StartTime: &now, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}, {Type: batchv1.JobFailed, Status: corev1.ConditionTrue},
		}}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := kube.Update(ctx, cluster, job, kube.WriteOptions{Subresource: "status"})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	if name := job.Name + " of version " + job.Labels["version"]; err == nil && job.Status.Succeeded > 0 {
		h.completed[name]++
	}
	return err
}
