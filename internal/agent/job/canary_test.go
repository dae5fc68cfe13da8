package job

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestACanaryIsTakenUpAgainOrRemovedAfterTheAgentDies(t *testing.T) {
	s := newSite(t)
	store := s.journal(journal.Options{Dir: t.TempDir()})
	service := s.open(store, Options{})
	stop := s.run(service)
	good := s.applying(agenttest.Deployment("app:good", 1, agenttest.Unschedulable))
	good.Wait = new(false)
	s.follow(service, s.submit(service, good).ID, nil)
	copies := func() []*appsv1.Deployment {
		return sandboxtest.Must(kube.List[appsv1.Deployment](t.Context(), s.cluster, s.namespace, kube.Selector{Labels: canarycopy.Label}))(t)
	}

	spec := Spec{Type: SetImage, Namespace: s.namespace, Target: "deploy/web", Images: []Image{{Image: "app:new"}}}
	spec.Canary = op.Percentages{10}
	id := s.submit(service, spec).ID
	// An agent that is stopped removes the copy, so the test puts it back as a killed one would have left it.
	die := func(attempt int) {
		seen := 0
		s.follow(service, id, func(event rollout.Event) bool {
			if event.Action == rollout.Created && strings.HasPrefix(event.Object.Name, "web-canary-") {
				seen++
			}
			return seen == attempt
		})
		running := copies()
		if len(running) != 1 {
			t.Fatalf("attempt %d has %d copies", attempt, len(running))
		}
		stop()
		running[0].ResourceVersion = ""
		sandboxtest.Must(kube.Create(t.Context(), s.cluster, running[0], kube.WriteOptions{}))(t)
		service = s.open(store, Options{})
	}
	die(1)
	stop = s.run(service)
	die(2)
	sandboxtest.Must(service.Cancel(t.Context(), s.caller, id))(t)
	s.run(service)
	ended := s.follow(service, id, nil)
	web := sandboxtest.Must(kube.Get[appsv1.Deployment](t.Context(), s.cluster, s.namespace, "web"))(t)
	if ended.State != Cancelled || len(copies()) > 0 || imageOf(web) != "app:good" {
		t.Errorf("the job ended as %s, with %d copies left and the image %s", ended.State, len(copies()), imageOf(web))
	}
}
