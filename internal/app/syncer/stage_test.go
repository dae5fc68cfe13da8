package syncer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	restclient "k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// stage is a repository and a namespace. Its releases are ConfigMaps, which a rule fails if their value starts with "bad",
// and waits for if it starts with "stuck". So no test needs a controller to be quick.
type stage struct {
	*testing.T
	sandbox   *sandboxtest.Cluster
	cluster   *kube.Cluster
	namespace string
	git       *gitserver.Server
	replicas  []*replica
}

type files = map[string]string

func newStage(t *testing.T) *stage {
	t.Parallel()
	sandbox := sandboxtest.Shared(t)
	s := &stage{T: t, sandbox: sandbox, namespace: sandbox.Namespace(t), git: gitserver.Start(t, gitserver.Options{})}
	s.cluster = s.connect(sandbox.Config())
	return s
}

func (s *stage) connect(config *restclient.Config) *kube.Cluster {
	cluster := sandboxtest.Must(kube.ConnectContext(s.Context(), config))(s)
	s.Cleanup(cluster.Close)
	return cluster.InNamespace(s.namespace)
}

// file returns a landfall.yaml. Each release is its name, perhaps followed by more keys, as in "web, needs: [db]".
func file(releases ...string) string {
	const rule = `{kind: ConfigMap, healthy: "!object.data.value.startsWith('stuck')", failed: "object.data.value.startsWith('bad')"}`
	text := "releases:\n"
	for _, release := range releases {
		name, _, _ := strings.Cut(release, ",")
		text += fmt.Sprintf("  %s: {files: [%[1]s.yaml], patience: 0s, settle: 0s, healthRules: [%s]%s}\n", name, rule, release[len(name):])
	}
	return text
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {value: %q}\n", name, value)
}

// hook is a Job that no controller runs, so that it ends when the test says.
func hook(name string) string {
	return `---
apiVersion: batch/v1
kind: Job
metadata: {name: ` + name + `, annotations: {landfall.dev/hook: after}}
spec:
  managedBy: example.com/test
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: none}]}}
`
}

func (s *stage) awaitHook(name string) (job *batchv1.Job) {
	s.await("the hook "+name, func() bool {
		job, _ = kube.Get[batchv1.Job](s.Context(), s.cluster, "", name)
		return job != nil
	})
	return job
}

func (s *stage) completeHook(name string) {
	job, now := s.awaitHook(name), metav1.Now()
	job.Status = batchv1.JobStatus{Succeeded: 1, StartTime: &now, CompletionTime: &now, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	sandboxtest.Must(kube.Update(s.Context(), s.cluster, job, kube.WriteOptions{Subresource: "status"}))(s)
}

// commit takes values for the releases' ConfigMaps by their names, and other files by their paths. It wakes the replicas.
func (s *stage) commit(changes files) string {
	written := files{}
	for name, content := range changes {
		if strings.Contains(name, ".") {
			written[name] = content
		} else {
			written[name+".yaml"] = configMap(name, content)
		}
	}
	id := s.git.Commit(written)
	for _, r := range s.replicas {
		r.Wake()
	}
	return id
}

type replica struct {
	*Syncer
	stage *stage
	// stop returns once Run has.
	cancel, stop func()

	mu     sync.Mutex
	events []Event
}

// replica returns one that polls only when it is woken.
func (s *stage) replica(cluster *kube.Cluster, changes ...func(*Options)) *replica {
	r := &replica{stage: s}
	options := Options{Name: "test", URL: s.git.URL, Interval: time.Hour, Grace: time.Hour, OnEvent: func(event Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, event)
		s.Logf("%s %s: %s", event.Time.Format("05.000"), event.Type, event.Message)
	}}
	for _, change := range changes {
		change(&options)
	}
	r.Syncer = sandboxtest.Must(New(cluster, options))(s)
	r.pace.firstRetry, r.pace.lastRetry = 200*time.Millisecond, time.Second
	return r
}

func (r *replica) start() *replica {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	r.cancel, r.stop = cancel, sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.stage.Error(err)
		}
	})
	r.stage.Cleanup(r.stop)
	r.stage.replicas = append(r.stage.replicas, r)
	return r
}

func (s *stage) start(changes ...func(*Options)) *replica {
	return s.replica(s.cluster, changes...).start()
}

// said counts the events of a type whose message has a text.
func (r *replica) said(kind EventType, text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return e.Type != kind || !strings.Contains(e.Message, text) }))
}

func (r *replica) awaitEvent(kind EventType, text string) {
	r.stage.Helper()
	r.stage.await(fmt.Sprintf("the event %s %q", kind, text), func() bool { return r.said(kind, text) > 0 })
}

func (r *replica) status() syncstate.Status {
	return sandboxtest.Must(syncstate.GetStatus(r.stage.Context(), r.stage.cluster, r.id))(r.stage)
}

func (r *replica) awaitArrival(commit string) {
	r.stage.Helper()
	r.stage.await("the arrival of "+commit, func() bool { return r.hasArrived(commit) })
}

func (r *replica) hasArrived(commit string) bool {
	return slices.ContainsFunc(r.status().Arrivals, func(arrival syncstate.Arrival) bool { return arrival.Commit == commit })
}

func (s *stage) await(what string, condition func() bool) {
	s.Helper()
	sandboxtest.Eventually(s, what, condition)
}

func (s *stage) state(release string) syncstate.State {
	return sandboxtest.Must(syncstate.Get(s.Context(), s.cluster, s.namespace, release))(s)
}

func (s *stage) awaitPhase(release string, phase syncstate.Phase) (state syncstate.State) {
	s.Helper()
	s.await(fmt.Sprintf("%s to be %s", release, phase), func() bool {
		state = s.state(release)
		return state.Sync != nil && state.Phase() == phase
	})
	return state
}

func (s *stage) update(release string, change func(*syncstate.State)) {
	sandboxtest.Must(syncstate.Update(s.Context(), s.cluster, s.namespace, release, change))(s)
}

func suspend(state *syncstate.State) {
	state.Suspension = &syncstate.Suspension{By: "ada", At: time.Now()}
}

func (s *stage) data(name string) map[string]string {
	found, err := kube.Get[corev1.ConfigMap](s.Context(), s.cluster, "", name)
	if err != nil {
		return nil
	}
	return found.Data
}

func (s *stage) awaitValue(name, value string) {
	s.Helper()
	s.await(name+" to have "+value, func() bool { return s.data(name)["value"] == value })
}

func (s *stage) hasValue(name, value string) {
	s.Helper()
	if got := s.data(name)["value"]; got != value {
		s.Fatalf("%s has %q, want %q", name, got, value)
	}
}

// edit sets a key as kubectl would.
func (s *stage) edit(name, key, value string) {
	patch := fmt.Appendf(nil, `{"data": {%q: %q}}`, key, value)
	options := kube.WriteOptions{FieldManager: "kubectl-edit"}
	sandboxtest.Must(kube.Patch[corev1.ConfigMap](s.Context(), s.cluster, "", name, types.MergePatchType, patch, options))(s)
}

func (s *stage) heads(release string) []record.Head {
	return sandboxtest.Must(record.Heads(s.Context(), s.cluster, s.namespace, release))(s)
}

func (s *stage) hasRevisions(release string, count int) {
	s.Helper()
	if got := len(s.heads(release)); got != count {
		s.Fatalf("%s has %d revisions, want %d", release, got, count)
	}
}
