package drain_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestSurgeNeverLeavesZeroReadyPods(t *testing.T) {
	t.Parallel()
	for _, surge := range []bool{true, false} {
		s := newSite(t, 2)
		before := s.deploy("web", 1)
		s.deploy("guarded", 1)
		s.budget("guarded", "guarded", 1)
		s.openOtherNodes()
		options, want := drain.Options{Surge: true}, 1
		if surge {
			s.expect(s.drain(drain.Options{Surge: true, DryRun: true}, rollout.Healthy), "guarded pending Surge", "web pending Surge")
		} else { // which shows that the count can reach zero
			options, want = drain.Options{PodSelector: "app=web"}, 0
		}
		fewest := s.fewestReady("web")
		s.drain(options, rollout.Healthy)
		if got := fewest(); got != want {
			t.Errorf("with surge %t, at worst %d pods served, want %d", surge, got, want)
		}
		if after := sandboxtest.Must(kube.Get[appsv1.Deployment](t.Context(), s.cluster, "", "web"))(t); after.Generation != before.Generation {
			t.Error("the Deployment's spec was changed")
		}
	}
}

func TestAnInterruptedSurgeIsFinished(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.deploy("web", 1)
	fewest := s.fewestReady("web")
	ctx, interrupt := context.WithCancel(t.Context())
	r := s.start(ctx, s.cluster, drain.Options{Surge: true})
	r.await("no node has room")
	interrupt()
	if <-r.done; !errors.Is(r.err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", r.err)
	}

	r = s.start(t.Context(), s.cluster, drain.Options{})
	r.await("no node has room")
	s.openOtherNodes()
	s.expect(r.finish(rollout.Healthy), "web gone")
	if got := fewest(); got != 1 {
		t.Errorf("at worst %d pods served, want 1", got)
	}
	s.awaitReady("web", 1)
}

func TestASurgeThatTimesOutGivesThePodBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 1)
	before := s.pods("web")[0]
	s.expect(s.timeOut(drain.Options{Surge: true}, "no node has room"), "web pending Surge")
	after := sandboxtest.Must(kube.Get[corev1.Pod](t.Context(), s.cluster, "", before.Name))(t)
	if after.UID != before.UID || metav1.GetControllerOf(after) == nil || after.Annotations["landfall.dev/surge"] != "" {
		t.Errorf("got %+v, want the same pod with its owner", after.ObjectMeta)
	}
	s.awaitReady("web", 1)
}

func TestSurgeIsRefusedWhereTwoPodsCannotRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("recreate", 1, func(spec *appsv1.DeploymentSpec) { spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType })
	for app, mode := range map[string]corev1.PersistentVolumeAccessMode{"once": corev1.ReadWriteOnce, "many": corev1.ReadWriteMany} {
		sandboxtest.Must(kube.Create(t.Context(), s.cluster, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: app},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{mode},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Mi")}},
			},
		}, kube.WriteOptions{}))(t)
		s.deploy(app, 1, func(spec *appsv1.DeploymentSpec) {
			spec.Template.Spec.NodeName = s.nodes[0] // the scheduler would wait for a volume
			spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: app},
			}}}
		})
	}
	s.expect(s.drain(drain.Options{Surge: true}, rollout.Failed),
		"many pending Surge", "once blocked SurgeRefused", "recreate blocked SurgeRefused")
	if s.node(0).Spec.Unschedulable {
		t.Error("the node was cordoned")
	}
}

func TestASurgeWhoseReplacementsReturnToTheNodeEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("pinned", 1, func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.NodeName = s.nodes[0] })
	got := outcomes(s.drain(drain.Options{Surge: true}, rollout.Failed))
	// A replacement that is seen before it is ready is evicted, and not surged.
	if len(got) != 5 || got[1] != "pinned blocked KeepsReturning" {
		t.Errorf("got %q, want five pods, the first and the last of them blocked", got)
	}
	s.awaitReady("pinned", 1)
}

func TestASurgeThatIsRefusedMidwayGivesThePodBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.deploy("web", 1)
	before := s.pods("web")[0]
	r := s.start(t.Context(), s.intercepted(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("labelSelector") { // the search for its replacement
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}), drain.Options{Surge: true})
	if <-r.done; !errors.Is(r.err, kube.ErrForbidden) {
		t.Fatalf("got %v, want ErrForbidden", r.err)
	}
	if after := sandboxtest.Must(kube.Get[corev1.Pod](t.Context(), s.cluster, "", before.Name))(t); !maps.Equal(after.Labels, before.Labels) {
		t.Errorf("got the labels %v, want %v", after.Labels, before.Labels)
	}
}
