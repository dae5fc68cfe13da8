package rollout_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (w *workshop) configMap(metadata string) manifest.ID {
	return w.apply("{apiVersion: v1, kind: ConfigMap, metadata: " + metadata + "}")
}

func TestDeleteTakesAJobsPodsAndNamesWhatHoldsItUp(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	job, held := w.workload("Job"), w.configMap("{name: held, finalizers: [example.com/hold]}")
	sandboxtest.Eventually(t, "the Job's pod", func() bool { return len(w.pods()) == 1 })
	pod := w.pods()[0].Name
	w.sandbox.Kubectl(t, "", "patch", "pod", pod, "-n", job.Namespace, "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)

	ids := []manifest.ID{job, held}
	brief := rollout.DeleteOptions{Policy: rollout.Policy{Timeout: 20 * time.Second}}
	result := w.expect(rollout.Timeout, rollout.Deleted)(rollout.Delete(t.Context(), w.cluster, ids, brief))
	if len(result.Problems) != 2 || !strings.Contains(result.Problems[0].Message, pod) ||
		!strings.Contains(result.Problems[1].Message, "example.com/hold") {
		t.Errorf("got %+v, want the pod and the finalizer", result.Problems)
	}
	expectGone := w.expect(rollout.Healthy, rollout.Deleted)
	expectGone(rollout.Delete(t.Context(), w.cluster, ids, rollout.DeleteOptions{Progress: func(event rollout.Event) {
		if event.Type == rollout.EventAction && event.Object == held {
			w.sandbox.Kubectl(t, "", "patch", "pod/"+pod, "cm/held", "-n", job.Namespace, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		}
	}}))
	if pods := w.pods(); len(pods) > 0 || w.field(job, "kind") != "gone" || w.field(held, "kind") != "gone" {
		t.Errorf("something is left; the pods are %+v", pods)
	}
}

func TestWhatIsGoneCountsAsDeleted(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	crd, apiVersion := w.customKind()
	pool := w.apply("{apiVersion: " + apiVersion + ", kind: Pool, metadata: {name: a}}")
	w.expect(rollout.Healthy, rollout.Deleted)(rollout.Delete(t.Context(), w.cluster, []manifest.ID{crd, pool}, rollout.DeleteOptions{}))
	never := manifest.ID{Group: "never.example.com", Kind: "Pool", Name: "a"}
	gone := []manifest.ID{crd, pool, never, crd}
	result := w.expect(rollout.Healthy, rollout.Unchanged)(rollout.Delete(t.Context(), w.cluster, gone, rollout.DeleteOptions{}))
	if len(result.Objects) != 3 {
		t.Errorf("got %+v, want three objects", result.Objects)
	}

	w.workload("StatefulSet")
	first := w.pods()[0]
	w.expect(rollout.Healthy, rollout.Deleted)(
		rollout.Delete(t.Context(), w.cluster, []manifest.ID{manifest.IDOf(first)}, rollout.DeleteOptions{}))
	sandboxtest.Eventually(t, "the namesake", func() bool { pods := w.pods(); return len(pods) == 1 && pods[0].UID != first.UID })
}

func TestDeleteTakesNoMoreThanItWasGiven(t *testing.T) {
	t.Parallel()
	w, neighbour := newWorkshop(t, false), newWorkshop(t, false)
	chosen, other := w.configMap("{name: a, labels: {tier: old}}"), w.configMap("{name: b}")
	foreign := neighbour.configMap("{name: a, labels: {tier: old}}")
	deleteBy := func(labels string, dryRun bool) (*rollout.Result, error) {
		options := rollout.DeleteOptions{DryRun: dryRun}
		return rollout.DeleteSelected(t.Context(), w.cluster, chosen.GroupKind(), "", kube.Selector{Labels: labels}, options)
	}
	w.expectRefusal("empty selector")(deleteBy(" ", false))
	w.expect(rollout.Unknown, rollout.Deleted)(deleteBy("tier=old", true))

	limited, err := kube.Connect(w.sandbox.User(t, chosen.Namespace,
		rbacv1.PolicyRule{APIGroups: []string{corev1.GroupName}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}},
		rbacv1.PolicyRule{
			APIGroups: []string{corev1.GroupName}, Resources: []string{"configmaps"}, Verbs: []string{"delete"}, ResourceNames: []string{"a"},
		}))
	w.check(err)
	defer limited.Close()
	_, err = rollout.Delete(t.Context(), limited, []manifest.ID{chosen, other}, rollout.DeleteOptions{})
	if !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("got %v, want ErrForbidden", err)
	}

	w.expect(rollout.Healthy, rollout.Deleted)(deleteBy("tier=old", false))
	got := fmt.Sprint([]string{w.field(chosen, "kind"), w.field(other, "kind"), w.field(foreign, "kind")})
	if got != "[gone ConfigMap ConfigMap]" {
		t.Errorf("got %s, want only the first gone", got)
	}
}
