package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// phases is a change of several phases on one follower.
type phases struct {
	*workshop
	follower *rollout.Follower
}

func newPhases(t *testing.T, policy rollout.Policy) phases {
	t.Parallel()
	w := newWorkshop(t, false)
	policy.Settle, policy.Patience = -1, -1
	follower := sandboxtest.Must(rollout.NewFollower(t.Context(), w.cluster, rollout.Options{Policy: policy}))(t)
	t.Cleanup(follower.Close)
	return phases{w, follower}
}

func (p phases) add(id manifest.ID) {
	p.Helper()
	p.check(p.follower.Watch(p.Context(), id))
	p.follower.Add(rollout.Target{ID: id, UID: types.UID(p.field(id, "metadata.uid")), Action: rollout.Created})
}

func (p phases) kubectl(args ...string) {
	p.Helper()
	p.sandbox.Kubectl(p, "", append([]string{"-n", p.cluster.Namespace()}, args...)...)
}

// expectVerdict takes the health of every object so far, in the order in which they were added.
func (p phases) expectVerdict(want rollout.Verdict, states ...health.State) *rollout.Result {
	p.Helper()
	result, err := p.follower.Verdict(p.Context())
	p.check(err)
	var got []health.State
	for _, object := range result.Objects {
		got = append(got, object.Health)
	}
	if result.Verdict != want || !slices.Equal(got, states) {
		p.Fatalf("got %+v; want %s and %v", result, want, states)
	}
	return result
}

// refusedDeployment makes a Deployment whose pods are refused, because their ServiceAccount does not exist.
func (p phases) refusedDeployment(name string) manifest.ID {
	p.Helper()
	return p.apply(fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {serviceAccountName: missing, containers: [{name: app, image: "lab/app:v1"}]}`, name))
}

// flag makes or changes a ConfigMap that is healthy by flagPolicy if its state is "good".
func (p phases) flag(name, state string) manifest.ID {
	p.Helper()
	return p.apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {state: %s}}", name, state))
}

var flagPolicy = rollout.Policy{Rules: map[schema.GroupKind]string{kinds.ConfigMap: `object.data.state == "good"`}}

func TestEachVerdictJudgesTheObjectsOfItsOwnPhase(t *testing.T) {
	p := newPhases(t, rollout.Policy{})
	p.add(p.workload("Deployment"))
	p.expectVerdict(rollout.Healthy, health.Healthy)
	p.add(p.workload("StatefulSet"))
	p.expectVerdict(rollout.Healthy, health.Healthy, health.Healthy)

	refused := p.refusedDeployment("refused")
	p.add(refused)
	result := p.expectVerdict(rollout.Failed, health.Healthy, health.Healthy, health.Failed)
	if len(result.Problems) != 1 || result.Problems[0].Object != refused {
		t.Errorf("got the problems %+v", result.Problems)
	}
	// Nothing was added, so the same object is judged again.
	p.expectVerdict(rollout.Failed, health.Healthy, health.Healthy, health.Failed)

	p.add(p.workload("Pod"))
	if result := p.expectVerdict(rollout.Healthy, health.Healthy, health.Healthy, health.Failed, health.Healthy); len(result.Problems) > 0 {
		t.Errorf("an earlier phase added the problems %+v", result.Problems)
	}
}

// One watch delivers all three ConfigMaps in order, so the follower knows what became of the first two when it judges the third.
func TestAnEarlierObjectCountsOnlyIfItIsAddedAgain(t *testing.T) {
	p := newPhases(t, flagPolicy)
	deleted := p.flag("deleted", "good")
	deletedUID := types.UID(p.field(deleted, "metadata.uid"))
	p.add(deleted)
	p.add(p.flag("broken", "good"))
	p.expectVerdict(rollout.Healthy, health.Healthy, health.Healthy)

	p.kubectl("delete", "configmap", "deleted")
	p.flag("broken", "bad")
	p.add(p.flag("later", "good"))
	p.expectVerdict(rollout.Healthy, health.Healthy, health.Healthy, health.Healthy)

	p.follower.Add(rollout.Target{ID: deleted, UID: deletedUID})
	p.expectVerdict(rollout.Failed, health.Missing, health.Healthy, health.Healthy)
}

func TestALaterPhaseIsJudgedWhileItIsWritten(t *testing.T) {
	p := newPhases(t, flagPolicy)
	p.add(p.flag("first", "good"))
	p.expectVerdict(rollout.Healthy, health.Healthy)
	p.add(p.flag("second", "good"))
	sandboxtest.Eventually(t, "the second phase to be judged", func() bool {
		return p.follower.Snapshot().Objects[1].Health == health.Healthy
	})
}

func TestObjectsWhoseVerdictEndedInAnErrorCountInTheNextOne(t *testing.T) {
	p := newPhases(t, rollout.Policy{})
	p.add(p.refusedDeployment("refused"))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.follower.Verdict(cancelled); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancellation", err)
	}
	p.add(p.flag("later", "good"))
	p.expectVerdict(rollout.Failed, health.Failed, health.Healthy)
}

func TestAGoneJobIsJudgedByItsEvents(t *testing.T) {
	p := newPhases(t, rollout.Policy{})
	job := p.apply(`apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 1
  template:
    spec: {restartPolicy: Never, nodeSelector: {disk: unobtainium}, containers: [{name: app, image: "lab/app:v1"}]}`)
	uid := types.UID(p.field(job, "metadata.uid"))
	sandboxtest.Eventually(t, "the event of the Job's failure", func() bool {
		events := p.sandbox.Kubectl(t, "", "-n", job.Namespace, "get", "events", "-o=jsonpath={.items[*].reason}")
		return strings.Contains(events, "DeadlineExceeded")
	})
	p.kubectl("delete", "job", job.Name)

	p.follower.Add(rollout.Target{ID: job, UID: uid, Action: rollout.Created})
	problems := p.expectVerdict(rollout.Failed, health.Failed).Problems
	if len(problems) != 1 || problems[0].Reason != "DeadlineExceeded" {
		t.Errorf("got the problems %+v", problems)
	}
}
