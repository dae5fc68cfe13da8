package rollout_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The test plays the controller of a Rollout that takes its template from a Deployment, and waits at a canary's step.
func TestAPausedCanaryIsJudgedByThePodsOfItsChangedSource(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	crd := w.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rollouts.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: Rollout, plural: rollouts}, versions: [{name: v1alpha1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	t.Cleanup(func() { w.sandbox.Kubectl(t, "", "delete", "crd", crd.Name) })
	sandboxtest.Eventually(t, "the new kind", func() bool {
		_, err := w.cluster.ResourceNamed(t.Context(), crd.Name)
		return err == nil
	})
	id := w.apply(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web},
  spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}, strategy: {canary: {steps: [{pause: {}}]}}},
  status: {observedGeneration: "1", phase: Paused, currentStepIndex: 0, pauseConditions: [{reason: CanaryPauseStep}]}}`)
	workload := func(kind, metadata string, replicas int, account string) manifest.ID {
		pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}, ServiceAccountName: account}
		w.place(&pod)
		return w.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {%s}, spec: {replicas: %d, selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[4]s}}, spec: %s}}}`,
			kind, metadata, replicas, kind+account, sandboxtest.Must(json.Marshal(pod))(t)))
	}
	owner := "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, controller: true, uid: " + w.field(id, "metadata.uid") + "}"
	revision := func(number int, account string) manifest.ID {
		metadata := fmt.Sprintf(`name: web-%d, annotations: {rollout.argoproj.io/revision: "%[1]d"}, ownerReferences: [%s]`, number, owner)
		return workload("ReplicaSet", metadata, 1, account)
	}
	stable := revision(1, "default")
	w.expect(rollout.Healthy, "")(rollout.Wait(t.Context(), w.cluster, []manifest.ID{id}, rollout.WaitOptions{Policy: unsettled.Policy}))
	created := sandboxtest.Must(time.Parse(time.RFC3339, w.field(stable, "metadata.creationTimestamp")))(t)
	sandboxtest.Eventually(t, "the next second", func() bool { return w.cluster.Now().Sub(created) > time.Second })

	// The controller reacts only once the run has judged the Rollout by its old pods.
	judged := make(chan struct{}, 1)
	options := rollout.Options{Policy: rollout.Policy{Patience: -1}, Progress: func(event rollout.Event) {
		if event.Type == rollout.EventHealth && event.Object == id && len(judged) == 0 {
			judged <- struct{}{}
		}
	}}
	follower := sandboxtest.Must(rollout.NewFollower(t.Context(), w.cluster, options))(t)
	defer follower.Close()
	source := workload("Deployment", "name: web", 0, "absent")
	w.check(follower.Watch(t.Context(), id, source))
	follower.Add(rollout.Target{ID: id, Action: rollout.Unchanged})
	follower.Add(rollout.Target{ID: source, Action: rollout.Configured})
	results := make(chan *rollout.Result, 1)
	go func() {
		result, _ := follower.Verdict(t.Context()) // After an error, the result is nil.
		results <- result
	}()
	<-judged
	select {
	case result := <-results:
		t.Fatalf("got %+v before the controller reacted", result)
	case <-time.After(2 * time.Second):
	}
	revision(2, "absent")
	if result := <-results; result == nil || result.Verdict != rollout.Failed || result.Problems[0].Reason != "FailedCreate" {
		t.Fatalf("got %+v, want the refusal of the canary's pods", result)
	}

	// The broken revision is still there, but no longer counts.
	revision(3, "default")
	sandboxtest.Eventually(t, "status to pass the repair", func() bool {
		return sandboxtest.Must(graph.Object(t.Context(), w.cluster, id))(t).Verdict == rollout.Healthy
	})
}
