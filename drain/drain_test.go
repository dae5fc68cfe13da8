package drain_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func withEmptyDir(spec *appsv1.DeploymentSpec) {
	spec.Template.Spec.Volumes = []corev1.Volume{{Name: "cache", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func TestDrainKeepsTheBudgetAndLeaksNothing(t *testing.T) {
	s := newSite(t, 3)
	s.deploy("web", 3)
	s.budget("web", "web", 2)
	s.deploy("caller", 1)
	s.barePod("static", func(pod *corev1.Pod) {
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "1"}
	})
	daemon := s.template("daemon")
	daemon.Spec.NodeSelector[corev1.LabelHostname] = s.nodes[0]
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "daemon"}, Spec: appsv1.DaemonSetSpec{Selector: selecting("daemon"), Template: daemon},
	}, kube.WriteOptions{}))(t)
	s.awaitReady("daemon", 1)
	s.openOtherNodes()
	s.expect(s.drain(drain.Options{RefuseDaemonSets: true, PodSelector: "app=daemon"}, rollout.Failed),
		"caller skipped NotSelected", "daemon blocked DaemonSet", "static skipped NotSelected",
		"web skipped NotSelected", "web skipped NotSelected", "web skipped NotSelected")

	fewest := s.fewestReady("web")
	before := goleak.IgnoreCurrent()
	result := s.drain(drain.Options{Reason: drain.Updating, Spare: "app=caller"}, rollout.Healthy)
	goleak.VerifyNone(t, before)

	s.expect(result, "caller skipped Spared", "daemon skipped DaemonSet", "static skipped Mirror", "web gone", "web gone", "web gone")
	if slices.ContainsFunc(s.pods("web"), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == s.nodes[0] }) {
		t.Error("a pod is still on the node")
	}
	if got := fewest(); got != 2 {
		t.Errorf("at worst %d pods served, want 2", got)
	}
	if !sandboxtest.Must(drain.IsCordoned(t.Context(), s.cluster, s.nodes[0], drain.Updating))(t) {
		t.Error("the node is not cordoned")
	}
}

func TestDryRunAndRefusalChangeNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.deploy("web", 3)
	s.budget("web", "web", 2)
	s.deploy("twice", 1)
	s.budget("first", "twice", 0)
	s.budget("second", "twice", 0)
	s.deploy("cache", 1, withEmptyDir)
	s.barePod("bare")
	s.openOtherNodes()

	want := []string{
		"bare blocked NoOwner", "cache blocked EmptyDir", "twice blocked SeveralBudgets first,second",
		"web blocked DisruptionBudget web", "web blocked DisruptionBudget web", "web pending",
	}
	s.expect(s.drain(drain.Options{DryRun: true, Spare: " "}, rollout.Failed), want...) // a blank selector spares nothing
	s.expect(s.drain(drain.Options{}, rollout.Failed), want...)
	s.drain(drain.Options{Force: true, DeleteEmptyDirData: true}, rollout.Failed)
	all := drain.Options{Force: true, DeleteEmptyDirData: true, DisableEviction: true, DryRun: true}
	s.drain(all, rollout.Healthy)

	if node := s.node(0); node.Spec.Unschedulable || node.Annotations["landfall.dev/cordon"] != "" {
		t.Errorf("the node was changed: %+v", node.ObjectMeta)
	}
	onNode := kube.Selector{Fields: "spec.nodeName=" + s.nodes[0]}
	left := sandboxtest.Must(kube.List[corev1.Pod](t.Context(), s.cluster, s.namespace, onNode))(t)
	left = slices.DeleteFunc(left, func(pod *corev1.Pod) bool { return !serves(pod) })
	if len(left) != 6 {
		t.Errorf("%d pods are left, want all 6", len(left))
	}
	all.DryRun = false
	s.expect(s.drain(all, rollout.Healthy), "bare gone", "cache gone", "twice gone", "web gone", "web gone", "web gone")
}

func TestNodesShareABudgetAndAreCordonedTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.barePod("db")
	second := s.template("db")
	second.Spec.NodeName = s.nodes[1]
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-2", Labels: second.Labels}, Spec: second.Spec,
	}, kube.WriteOptions{}))(t)
	s.awaitReady("db", 2)
	s.budget("db", "db", 1)
	s.deploy("web", 2)
	s.openOtherNodes()

	preview := sandboxtest.Must(drain.Nodes(t.Context(), s.cluster, s.nodes[:2], drain.Options{DryRun: true, Force: true}))(t)
	if preview.Nodes[0].Verdict != rollout.Healthy || preview.Nodes[1].Verdict != rollout.Failed {
		t.Errorf("got %+v, want only the second node blocked", preview)
	}
	_, err := drain.Nodes(t.Context(), s.cluster, []string{s.nodes[0], "none"}, drain.Options{Force: true})
	if !errors.Is(err, kube.ErrNotFound) || s.node(0).Spec.Unschedulable {
		t.Errorf("got %v, want ErrNotFound and no cordon", err)
	}
	result := sandboxtest.Must(drain.Nodes(t.Context(), s.cluster, s.nodes[:2], drain.Options{Spare: "app=db"}))(t)
	if result.Verdict != rollout.Healthy || len(result.Nodes[1].Pods) != 1 {
		t.Errorf("got %+v, want no pod moved by way of the second node", result)
	}
}

func TestWaitingNamesTheBlockerAndTakesLateArrivals(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.deploy("web", 1)
	s.budget("strict", "web", 1)
	s.deploy("dns", 1, func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.PriorityClassName = "system-cluster-critical" })
	dns := s.pods("dns")[0]
	s.openOtherNodes()

	r := s.start(t.Context(), s.cluster, drain.Options{Force: true})
	r.await("budget strict needs 1 healthy pods")
	late := s.template("late")
	late.Spec.NodeName = s.nodes[0]
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "late", Finalizers: []string{"example.com/hold"}},
		Spec:       late.Spec,
	}, kube.WriteOptions{}))(t)
	r.await("pod/late terminating")
	if now := s.pods("dns")[0]; now.UID != dns.UID || !serves(now) {
		t.Error("the critical pod went before the others")
	}
	release := []byte(`{"metadata":{"finalizers":null}}`)
	sandboxtest.Must(kube.Patch[corev1.Pod](t.Context(), s.cluster, "", "late", types.MergePatchType, release, kube.WriteOptions{}))(t)
	s.sandbox.Kubectl(t, "", "delete", "pdb", "strict", "-n", s.namespace)
	s.expect(r.finish(rollout.Healthy), "dns gone", "late gone", "web gone")
}

// The other tests of a timeout end the drain themselves, with the cause that the option is shown to give here.
func TestTheTimeoutOptionEndsADrain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	if _, err := drain.Nodes(t.Context(), s.cluster, s.nodes, drain.Options{Timeout: time.Nanosecond}); !errors.Is(err, drain.ErrTimeout) {
		t.Errorf("got %v, want the drain timed out", err)
	}
}

func TestTimeoutNamesTheBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 1)
	s.budget("strict", "web", 1)
	s.expect(s.timeOut(drain.Options{}, "budget strict needs"), "web blocked DisruptionBudget strict")

	r := s.start(t.Context(), s.cluster, drain.Options{})
	r.await("budget strict")
	sandboxtest.Must(drain.Uncordon(t.Context(), s.cluster, s.nodes[0], ""))(t)
	if message := r.finish(rollout.Failed).Nodes[0].Message; !strings.Contains(message, "uncordoned") {
		t.Errorf("got the message %q", message)
	}
}

func TestTheDryRunNamesThePodsThatGo(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 6)
	s.budget("web", "web", 4)
	sandboxtest.Eventually(t, "the budget to count all six", func() bool {
		return slices.Contains(outcomes(s.drain(drain.Options{DryRun: true}, rollout.Failed))[:5], "web pending")
	})
	foreseen := s.drain(drain.Options{DryRun: true}, rollout.Failed).Nodes[0].Pods
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r := s.start(ctx, s.intercepted(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/api/v1/nodes/") {
			time.Sleep(600 * time.Millisecond) // a slow server must not change who goes
		}
		next.ServeHTTP(w, r)
	}), drain.Options{})
	for _, pod := range foreseen {
		if pod.State == drain.Pending {
			r.await(pod.Name + " deleted")
		} else {
			r.await(pod.Name + ": the budget web")
		}
	}
	stop()
	<-r.done
}

func TestAPodThatKeepsReturningFailsTheDrain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("pinned", 1, func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.NodeName = s.nodes[0] })
	s.deploy("web", 1)
	s.budget("strict", "web", 1) // it keeps the drain going, however slow the ReplicaSet is
	r := s.start(t.Context(), s.cluster, drain.Options{})
	r.await("keeps putting pods")
	s.sandbox.Kubectl(t, "", "delete", "pdb", "strict", "-n", s.namespace)
	if got := outcomes(r.finish(rollout.Failed)); got[0] != "pinned blocked KeepsReturning" {
		t.Errorf("got %q", got)
	}
}
