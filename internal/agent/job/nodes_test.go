package job

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestAResumedDrainListsThePodsOfEveryAttempt(t *testing.T) {
	s := newSite(t)
	nodes, place := s.sandbox.SimulatedNodes(t, 1)
	for _, name := range []string{"quick", "slow"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
			Spec:       corev1.PodSpec{NodeName: nodes[0], Containers: []corev1.Container{{Name: "app", Image: "lab/app:v1"}}},
		}
		place(&pod.Spec)
		sandboxtest.Must(kube.Create(t.Context(), s.cluster, pod, kube.WriteOptions{}))(t)
	}
	s.sandbox.Kubectl(t, "", "-n", s.namespace, "wait", "pod/slow", "--for", "condition=Ready", "--timeout", "2m")
	s.sandbox.Kubectl(t, "", "-n", s.namespace, "create", "pdb", "hold", "--selector", "app=slow", "--min-available", "1")
	store := s.journal(journal.Options{Dir: t.TempDir()})
	service := s.open(store, Options{Local: true})
	stop := s.run(service)
	id := s.submit(service, Spec{Type: Drain, Nodes: nodes, DrainOptions: op.DrainOptions{Force: true}}).ID
	s.follow(service, id, func(event rollout.Event) bool { return event.Action == rollout.Deleted })
	stop()
	s.sandbox.Kubectl(t, "", "-n", s.namespace, "delete", "pdb", "hold")
	service = s.open(store, Options{Local: true})
	s.run(service)
	ended := s.follow(service, id, nil)
	var gone []string
	for _, pod := range ended.Drained().Nodes[0].Pods {
		if pod.State == drain.Gone {
			gone = append(gone, pod.Name)
		}
	}
	if slices.Sort(gone); ended.Attempts != 2 || ended.State != Succeeded || !slices.Equal(gone, []string{"quick", "slow"}) {
		t.Errorf("attempt %d ended with %s", ended.Attempts, ended.Result)
	}
}

func TestCordonAndUncordonAsJobs(t *testing.T) {
	s := newSite(t)
	nodes, _ := s.sandbox.SimulatedNodes(t, 1)
	service := s.open(s.journal(journal.Options{Dir: t.TempDir()}), Options{Local: true})
	s.run(service)
	because := func(reason string) op.DrainOptions { return op.DrainOptions{Reason: reason} }
	dry := op.RunOptions{DryRun: true}
	for i, step := range []struct {
		spec  Spec
		state State
		want  []string
	}{
		{Spec{Type: Cordon, DrainOptions: because("never"), RunOptions: dry}, Succeeded, []string{"never"}},
		{Spec{Type: Cordon, DrainOptions: because("disk")}, Succeeded, []string{"disk"}},
		{Spec{Type: Uncordon}, Failed, []string{"disk"}},
		{Spec{Type: Uncordon, AllReasons: true, RunOptions: dry}, Succeeded, nil},
		{Spec{Type: Cordon}, Succeeded, []string{"disk", "manual"}},
		{Spec{Type: Uncordon, DrainOptions: because("disk")}, Succeeded, []string{"manual"}},
		{Spec{Type: Cordon, DrainOptions: because("fan")}, Succeeded, []string{"manual", "fan"}},
		{Spec{Type: Uncordon, AllReasons: true}, Succeeded, nil},
	} {
		step.spec.Nodes = nodes
		ended := s.follow(service, s.submit(service, step.spec).ID, nil)
		if ended.State != step.state || ended.Rollout() != nil || !slices.Equal(ended.Cordons().Nodes[0].Reasons, step.want) {
			t.Fatalf("step %d: %s with %s", i, ended.State, ended.Result)
		}
	}

	// This agent acts as the submitter, who has no rights outside the namespace.
	service = s.open(s.journal(journal.Options{Dir: t.TempDir()}), Options{})
	s.run(service)
	for _, options := range []op.RunOptions{{}, dry} {
		ended := s.follow(service, s.submit(service, Spec{Type: Cordon, Nodes: nodes, RunOptions: options}).ID, nil)
		if ended.Error == nil || ended.Error.Reason != "forbidden" {
			t.Errorf("got %+v", ended)
		}
	}
}
