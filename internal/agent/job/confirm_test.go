package job

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (s *site) deploy(manifests ...string) {
	s.Helper()
	objects := sandboxtest.Must(manifest.Parse("shop", []byte(strings.Join(manifests, "\n---\n"))))(s)
	sandboxtest.Must(release.Apply(s.Context(), s.cluster, objects, release.Options{Name: "shop", Policy: rollout.Policy{NoWait: true}}))(s)
}

// confirmed returns the job that the console would submit now.
func (s *site) confirmed(revision int) Spec {
	s.Helper()
	preview := sandboxtest.Must(op.Rollback{Release: "shop", Revision: revision}.Preview(s.Context(), s.cluster))(s)
	return Spec{Type: Rollback, Namespace: s.namespace, Release: "shop", Revision: revision, Fingerprint: preview.Fingerprint()}
}

func (s *site) edit(configMap, key, value string) {
	s.Helper()
	patch := fmt.Appendf(nil, `{"data":{%q:%q}}`, key, value)
	options := kube.WriteOptions{FieldManager: "someone"}
	sandboxtest.Must(kube.Patch[corev1.ConfigMap](s.Context(), s.cluster, "", configMap, types.MergePatchType, patch, options))(s)
}

func (s *site) wantRefused(ended Job, revisions int) {
	s.Helper()
	history := sandboxtest.Must(release.History(s.Context(), s.cluster, "shop"))(s)
	if ended.State != Failed || ended.Error == nil || ended.Error.Reason != "planChanged" || len(history) != revisions {
		s.Errorf("got %+v with %v, and %d revisions", ended, ended.Error, len(history))
	}
}

func TestAFingerprintChangesWithThePlanAlone(t *testing.T) {
	s := newSite(t)
	kubectl := func(args string) func() {
		return func() { s.sandbox.Kubectl(t, "", append(strings.Fields(args), "-n", s.namespace)...) }
	}
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + value + "}}"
	}
	const (
		service    = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}"
		autoscaler = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
			"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
	)
	web := func(image string) string { return agenttest.Deployment(image, 1, agenttest.Unschedulable) }
	s.deploy(web("app:1"), autoscaler, secret("first-value"), service)
	second := []string{web("app:2"), autoscaler, secret("second-value"), agenttest.ConfigMap("extra", 1)}
	s.deploy(second...)
	before := s.confirmed(1).Fingerprint
	for _, step := range []struct {
		name    string
		do      func()
		changes bool
	}{
		{"a status", kubectl(`patch deploy/web --subresource status --type merge -p {"status":{"collisionCount":7}}`), false},
		{"replicas that are left to the autoscaler", kubectl("scale deploy/web --replicas 2"), false},
		{"an apply that changes nothing", func() { s.deploy(second...) }, false},
		{"an image", kubectl("set image deploy/web app=app:3"), true},
		{"the image again", kubectl("set image deploy/web app=app:4"), true},
		{"a Secret's value", kubectl(`patch secret/db -p {"stringData":{"password":"third-value"}}`), true},
		{"an object that would be pruned", func() { s.edit("extra", "value", "2") }, true},
		{"a revision", func() { s.deploy(append(second, agenttest.ConfigMap("more", 1))...) }, true},
	} {
		step.do()
		after := s.confirmed(1).Fingerprint
		if (after != before) != step.changes {
			t.Errorf("%s: the fingerprint went from %s to %s", step.name, before, after)
		}
		before = after
	}
}

func TestAConfirmedRollbackDoesThatOrNothing(t *testing.T) {
	s := newSite(t)
	service := s.open(s.journal(journal.Options{Dir: t.TempDir()}), Options{})
	s.deploy(agenttest.ConfigMap("conf", "one"))
	s.deploy(agenttest.ConfigMap("conf", "two"))
	stale := s.confirmed(1)
	queued := s.submit(service, stale).ID
	s.deploy(agenttest.ConfigMap("conf", "two"), agenttest.ConfigMap("new", "kept"))
	if _, err := service.Submit(t.Context(), s.caller, stale, Submission{}); !errors.Is(err, engine.ErrPlanChanged) {
		t.Errorf("a plan from before the last revision got %v", err)
	}

	lock := sandboxtest.Must(lease.Acquire(t.Context(), s.cluster, s.namespace, "landfall.shop", func(string) {}))(t)
	s.run(service)
	// The deploy that made the plan stale still has the lock, and the job does not wait for that.
	s.wantRefused(s.follow(service, queued, nil), 3)

	id := s.submit(service, s.confirmed(1)).ID
	s.awaitWait(service, id, WaitsForLock)
	s.edit("conf", "value", "by hand")
	lock.Release(time.Minute)
	ended := s.follow(service, id, nil)
	s.wantRefused(ended, 3)
	if s.value("conf") != "by hand" || s.value("new") != "kept" || ended.WaitsFor != nil || ended.Revision != 1 {
		t.Errorf("the refused job %+v left %q and %q", ended, s.value("conf"), s.value("new"))
	}

	spec, once := s.confirmed(1), Submission{Key: "once"}
	id = sandboxtest.Must(service.Submit(t.Context(), s.caller, spec, once))(t).ID
	if ended := s.follow(service, id, nil); ended.State != Succeeded || s.value("conf") != "one" || s.value("new") != "" {
		t.Errorf("got %+v with %v", ended, ended.Error)
	}
	if again, err := service.Submit(t.Context(), s.caller, spec, once); err != nil || again.ID != id {
		t.Errorf("a form that was sent twice got %+v, %v", again, err)
	}
}

func TestAResumedRollbackIsRefusedOnlyForOthersChanges(t *testing.T) {
	t.Parallel()
	late := func(value string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: late, annotations: {landfall.dev/wave: "1"}}, data: {value: ` + value + "}}"
	}
	for name, test := range map[string]struct {
		meanwhile func(*site)
		// revisions is how many a refusal leaves, or 0 if the rollback goes on.
		revisions int
		want      string
	}{
		"nothing": {func(*site) {}, 0, "one"},
		"an edit": {func(s *site) { s.edit("late", "value", "edited") }, 3, "edited"},
		"a revision": {func(s *site) {
			s.deploy(agenttest.ConfigMap("gate", "one"), late("two"), agenttest.ConfigMap("extra", 1))
		}, 4, "two"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			store := s.journal(journal.Options{Dir: t.TempDir()})
			service := s.open(store, Options{})
			stop := s.run(service)
			s.deploy(agenttest.ConfigMap("gate", "one"), late("one"))
			s.deploy(agenttest.ConfigMap("gate", "two"), late("two"), agenttest.ConfigMap("extra", 1))
			spec := s.confirmed(1)
			spec.HealthyWhen = map[string]string{"ConfigMap": "object.metadata.name != 'gate' || 'open' in object.data"}
			id := s.submit(service, spec).ID
			s.follow(service, id, func(event rollout.Event) bool { return event.Action == rollout.Configured })
			stop()
			test.meanwhile(s)
			s.edit("gate", "open", "yes")
			service = s.open(store, Options{})
			s.run(service)
			ended := s.follow(service, id, nil)
			if test.revisions > 0 {
				s.wantRefused(ended, test.revisions)
			} else if ended.State != Succeeded || ended.Attempts != 2 || s.value("extra") != "" {
				t.Errorf("got %+v with %v", ended, ended.Error)
			}
			if got := s.value("late"); got != test.want {
				t.Errorf("the later wave has %q, want %q", got, test.want)
			}
		})
	}
}

func TestAConfirmedRollbackPrunesNothingThatItShowedAsKept(t *testing.T) {
	s := newSite(t)
	s.deploy(agenttest.ConfigMap("conf", "one"))
	s.deploy(agenttest.ConfigMap("conf", "two"), agenttest.ConfigMap("extra", "kept"))
	mark := func(change string) {
		s.sandbox.Kubectl(t, "", "-n", s.namespace, "annotate", "configmap/extra", change)
	}
	mark("helm.sh/resource-policy=keep")
	// The second attempt finds that the guard no longer holds, as the first would if the object's last user went meanwhile.
	store := &memoryStore{}
	request := op.Rollback{Release: "shop", Revision: 1, Fingerprint: s.confirmed(1).Fingerprint, Checkpoints: store}
	sandboxtest.Must(request.Run(t.Context(), s.cluster, nil))(t)
	mark("helm.sh/resource-policy-")
	sandboxtest.Must(request.Run(t.Context(), s.cluster, nil))(t)
	if s.value("conf") != "one" || s.value("extra") != "kept" {
		t.Errorf("got %q and %q", s.value("conf"), s.value("extra"))
	}
}

type memoryStore struct{ saved op.Checkpoint }

func (m *memoryStore) Load() op.Checkpoint { return m.saved }

func (m *memoryStore) Save(checkpoint op.Checkpoint) error {
	m.saved = checkpoint
	return nil
}
