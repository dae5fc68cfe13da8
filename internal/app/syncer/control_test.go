package syncer

import (
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (s *stage) awaitDrift(release string, outcome syncstate.Outcome) (drift syncstate.Drift) {
	s.Helper()
	s.await("drift that is "+string(outcome), func() bool {
		all := s.state(release).Drift
		if len(all) > 0 {
			drift = all[len(all)-1]
		}
		return drift.Outcome == outcome
	})
	return drift
}

func (s *stage) apply(release, value string) {
	objects := sandboxtest.Must(manifest.Parse("test.yaml", []byte(configMap(release, value))))(s)
	sandboxtest.Must(op.Apply{Release: release, Input: op.Input{Objects: objects}}.Run(s.Context(), s.cluster, nil))(s)
}

func TestDriftIsRepairedOrReported(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b, repair: false"), "a": "1", "b": "1"}))

	// A sync that starts while its source is down still knows which releases to repair.
	r.stop()
	s.git.Stop()
	r = s.start()
	r.awaitEvent(EventSourceProblem, "")
	s.edit("a", "value", "edited")
	s.edit("b", "value", "edited")
	if drift := s.awaitDrift("a", syncstate.Repaired); !slices.Equal(drift.By, []string{"kubectl-edit"}) || len(drift.Fields) != 1 {
		t.Errorf("the drift is %+v", drift)
	}
	s.awaitDrift("b", syncstate.Reported)
	s.hasValue("a", "1")
	s.hasValue("b", "edited")
	s.hasRevisions("a", 1)
	r.awaitEvent(EventDrift, "kubectl-edit; repaired")
}

func TestSuspensionStopsWrites(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b, repair: false", "c"), "a": "1", "b": "1", "c": "1"}))
	s.commit(files{"a": "stuck"})
	s.awaitValue("a", "stuck")
	s.update("a", suspend)
	s.update("b", suspend)
	r.awaitEvent(EventRelease, "was stopped: it was suspended")

	r.stop()
	r = s.start()
	s.edit("b", "added", "by hand")
	commit := s.commit(files{"a": "2", "c": "2"})
	s.awaitValue("c", "2")
	s.hasValue("a", "stuck")

	s.update("a", (*syncstate.State).Resume)
	s.update("b", (*syncstate.State).Resume)
	r.awaitArrival(commit)
	s.hasValue("a", "2")
	if data := s.data("b"); len(data) != 1 {
		t.Errorf("after the resume, b has %v", data)
	}
}

func TestManualRollbackIsNotUndone(t *testing.T) {
	s := newStage(t)
	r := s.start()
	r.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b"), "a": "1", "b": "1"}))
	r.awaitArrival(s.commit(files{"a": "2"}))
	sandboxtest.Must(op.Rollback{Release: "a"}.Run(t.Context(), s.cluster, nil))(t)
	s.awaitPhase("a", syncstate.Suspended)
	commit := s.commit(files{"b": "2"})
	s.awaitValue("b", "2")
	s.hasValue("a", "1")
	s.update("a", (*syncstate.State).Resume)
	r.awaitArrival(commit)
	s.hasValue("a", "2")
}

func TestStandbyTakesOver(t *testing.T) {
	s := newStage(t)
	s.apply("a", "by apply")
	first := s.start()
	first.awaitArrival(s.commit(files{"landfall.yaml": file("a"), "a": "1"}))
	s.hasValue("a", "1")
	second := s.start()
	second.awaitEvent(EventStandby, "")

	// Only the standby hears of this commit.
	commit := s.git.Commit(files{"a.yaml": configMap("a", "2")})
	second.Wake()
	first.awaitArrival(commit)

	first.stop()
	second.awaitArrival(s.commit(files{"a": "3"}))
	if runs := second.said(EventVerdict, ""); runs != 1 {
		t.Errorf("the standby made %d runs", runs)
	}

	// A replica that has lost its Lease gives up its run, and stands by.
	s.commit(files{"a": "stuck"})
	s.awaitValue("a", "stuck")
	patch := []byte(`{"spec": {"holderIdentity": "a third", "leaseDurationSeconds": 3600, "renewTime": null}}`)
	sandboxtest.Must(kube.Patch[coordinationv1.Lease](
		t.Context(), s.cluster, "", "landfall-sync.test", types.MergePatchType, patch, kube.WriteOptions{},
	))(t)
	second.awaitEvent(EventStandby, "a third")
	second.awaitEvent(EventRelease, "was stopped")
	second.awaitEvent(EventWarning, "could not be renewed")
}

func TestTwoSyncsDoNotFight(t *testing.T) {
	s := newStage(t)
	first := s.start()
	first.awaitArrival(s.commit(files{"landfall.yaml": file("a", "b"), "a": "1", "b": "1"}))
	commit := s.commit(files{"other/landfall.yaml": file("a"), "other/a.yaml": configMap("a", "theirs")})
	second := s.start(func(o *Options) { o.Name, o.Path = "other", "other" })
	s.await("the obstacle", func() bool { return len(second.status().Obstacles) == 1 })
	if cause := second.status().Obstacles[0].Cause; !strings.Contains(cause, s.namespace+"/test") || second.hasArrived(commit) {
		t.Errorf("the cause is %q", cause)
	}
	s.hasValue("a", "1")

	second.awaitArrival(s.commit(files{"landfall.yaml": file("b")}))
	s.hasValue("a", "theirs")

	// A sync keeps its releases by its name.
	second.stop()
	s.start(func(o *Options) { o.Name, o.Path, o.URL, o.Ref = "other", "other", s.git.FileURL, "main" })
	s.await("the new URL", func() bool { return s.state("a").Sync.URL == s.git.FileURL })
	s.hasRevisions("a", 2)
}

func TestAccountWithOneNamespace(t *testing.T) {
	s := newStage(t)
	all := []string{"*"}
	confined := s.connect(s.sandbox.User(t, s.namespace, rbacv1.PolicyRule{APIGroups: all, Resources: all, Verbs: all}))
	r := s.replica(confined).start()
	s.commit(files{"landfall.yaml": file("a", "b, namespace: "+s.namespace+"-no"), "a": "1", "b": "1"})
	s.await("the obstacle", func() bool { return len(r.status().Obstacles) == 1 })
	s.awaitPhase("a", syncstate.Synced)
	if cause := r.status().Obstacles[0].Cause; !strings.Contains(cause, "forbidden") {
		t.Errorf("the cause is %q", cause)
	}

	r.stop()
	s.git.Stop()
	s.replica(confined).start()
	s.edit("a", "value", "edited")
	s.awaitValue("a", "1")
}

func TestNamespaceThatComesLater(t *testing.T) {
	s := newStage(t)
	late := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace + "-late"}}
	r := s.start()
	commit := s.commit(files{"landfall.yaml": file("a, createNamespace: false, namespace: " + late.Name), "a": "1"})
	s.await("the obstacle", func() bool { return len(r.status().Obstacles) == 1 })
	r.awaitEvent(EventRelease, "(try 2 failed)")
	if cause := r.status().Obstacles[0].Cause; !strings.Contains(cause, "does not exist") {
		t.Errorf("the cause is %q", cause)
	}
	sandboxtest.Must(kube.Create(t.Context(), s.cluster, late, kube.WriteOptions{}))(t)
	defer func() { _ = kube.Delete[corev1.Namespace](t.Context(), s.cluster, "", late.Name, kube.DeleteOptions{}) }()
	r.awaitArrival(commit)
	if obstacles := r.status().Obstacles; len(obstacles) > 0 {
		t.Errorf("the obstacles are %+v", obstacles)
	}
}
