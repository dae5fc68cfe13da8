package job

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestARollbackOnFailureSurvivesBeingCutOffTwice(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	bad := agenttest.Deployment("app:bad", 1, agenttest.Unschedulable)
	for name, spec := range map[string]Spec{
		"set image": {Type: SetImage, Target: "deploy/web", Images: []Image{{Image: "app:bad"}}},
		"release":   {Type: Apply, Release: "shop", Manifests: []Manifest{{Content: bad}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			store := s.journal(journal.Options{Dir: t.TempDir()})
			service := s.open(store, Options{})
			stop := s.run(service)
			good := s.applying(agenttest.Deployment("app:good", 1, agenttest.Unschedulable))
			good.Release, good.Wait = "shop", new(false)
			s.follow(service, s.submit(service, good).ID, nil)

			images := s.watchImages()
			spec.Namespace, spec.RollbackOnFailure, spec.Timeout = s.namespace, true, "20s"
			id := s.submit(service, spec).ID
			// The first cut comes after the change is written, and the second after it is rolled back.
			for writes := 1; writes <= 2; writes++ {
				seen := 0
				s.follow(service, id, func(event rollout.Event) bool {
					if event.Action == rollout.Configured {
						seen++
					}
					return seen == writes
				})
				stop()
				service = s.open(store, Options{})
				stop = s.run(service)
			}
			ended := s.follow(service, id, nil)
			if result := ended.Rollout(); ended.Attempts != 3 || result == nil || result.Verdict != rollout.Timeout || result.Rollback == nil {
				t.Errorf("got %+v %s", ended, ended.Result)
			}
			if got := images(); !slices.Equal(got, []string{"app:good", "app:bad", "app:good"}) {
				t.Errorf("the image was %v in turn, want one change and one return", got)
			}
		})
	}
}

func TestAResumedRollbackDoesNotRecreateUnasked(t *testing.T) {
	s := newSite(t)
	options := release.Options{Name: "shop", Policy: rollout.Policy{NoWait: true}, Recreate: true}
	web := agenttest.Deployment("app:good", 0, "")
	apply := func(content string) (*rollout.Result, error) {
		return release.Apply(t.Context(), s.cluster, sandboxtest.Must(manifest.Parse("web", []byte(content)))(t), options)
	}
	sandboxtest.Must(apply(web))(t)
	// The second revision recreates the Deployment, and fails at an object of a later stage.
	const rejected = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: rejected}, spec: {maxReplicas: -1}}"
	options.SkipPreflight = true
	if _, err := apply(strings.ReplaceAll(web, `"app": "web"`, `"app": "new"`) + "\n---\n" + rejected); err == nil {
		t.Fatal("the second revision did not fail")
	}
	interrupted := &attempt{notes: notes{Failure: &rollout.Result{Revision: 2}}}
	request := op.Apply{Release: "shop", Checkpoints: notesStore{attempt: interrupted}}
	request.Wait = new(false)
	result := sandboxtest.Must(request.Run(t.Context(), s.cluster, nil))(t)
	live := sandboxtest.Must(s.sandbox.Client().AppsV1().Deployments(s.namespace).Get(t.Context(), "web", metav1.GetOptions{}))(t)
	problems := result.Rollback.Problems
	if live.Spec.Selector.MatchLabels["app"] != "new" || len(problems) != 1 || problems[0].Reason != "NotRestored" {
		t.Errorf("the selector is %v, and the rollback %+v", live.Spec.Selector, result.Rollback)
	}
}

// watchImages returns a function that lists the images that web has had in turn, from now until it is called.
// The Deployment's revisions would not do: a controller that lags skips some.
func (s *site) watchImages() func() []string {
	deployments := s.sandbox.Client().AppsV1().Deployments(s.namespace)
	changes := sandboxtest.Must(deployments.Watch(s.Context(), metav1.ListOptions{}))(s)
	images := []string{imageOf((<-changes.ResultChan()).Object.(*appsv1.Deployment))}
	return func() []string {
		defer changes.Stop()
		last := sandboxtest.Must(deployments.Get(s.Context(), "web", metav1.GetOptions{}))(s)
		for change := range changes.ResultChan() {
			web := change.Object.(*appsv1.Deployment)
			images = append(images, imageOf(web))
			if web.Generation >= last.Generation {
				break
			}
		}
		return slices.Compact(images)
	}
}

func imageOf(web *appsv1.Deployment) string { return web.Spec.Template.Spec.Containers[0].Image }

func TestARollbackGoesWhereItWouldHaveWhenAccepted(t *testing.T) {
	s := newSite(t)
	service := s.open(s.journal(journal.Options{Dir: t.TempDir()}), Options{})
	stop := s.run(service)
	apply := func(value string) Job {
		// The second is larger than a message, and hardly compresses.
		spec := s.applying(agenttest.ConfigMap("conf", value))
		var noise strings.Builder
		for value == "two" && noise.Len() < 3<<20 {
			noise.WriteString(randomID())
		}
		spec.Release, spec.Manifests[0].Content = "shop", spec.Manifests[0].Content+"# "+noise.String()
		return s.submit(service, spec)
	}
	apply("one")
	s.follow(service, apply("two").ID, nil)
	stop()
	apply("three")
	back := s.submit(service, Spec{Type: Rollback, Namespace: s.namespace, Release: "shop"})
	s.run(service)
	if ended := s.follow(service, back.ID, nil); ended.State != Succeeded || ended.Rollout().Revision != 4 || s.value("conf") != "one" {
		t.Errorf("got %+v, and the value %q", ended, s.value("conf"))
	}
}

func TestAJobHoldsUpOthersOnlyWhereItsSubmitterMayWrite(t *testing.T) {
	s := newSite(t)
	service := s.open(s.journal(journal.Options{Dir: t.TempDir()}), Options{})
	shares := func(user string) bool {
		other := *s.caller
		other.Name = user
		var err error
		other.Cluster, err = other.Impersonate(s.cluster)
		check(t, err)
		spec := Spec{Type: Restart, Namespace: s.namespace, Target: "deploy/web"}
		theirs, err := service.Submit(t.Context(), &other, spec, Submission{})
		check(t, err)
		a, _ := service.index.get(theirs.ID)
		b, _ := service.index.get(s.submit(service, spec).ID)
		return slices.Contains(b.Targets, a.Targets[0]) || slices.Contains(b.Targets, a.Targets[len(a.Targets)-1])
	}
	if colleague := agenttest.NewAccount(t, s.sandbox, s.namespace).User; !shares(colleague) || shares("stranger") {
		t.Error("want a target shared with a colleague, and none with a stranger")
	}
}

func TestCleanUpRemovesWhatACrashLeft(t *testing.T) {
	s := newSite(t)
	service := s.open(s.journal(journal.Options{URL: agenttest.StartNATS(t, "")}), Options{})
	open, _ := service.index.get(s.submit(service, s.applying(agenttest.ConfigMap("conf", 1))).ID)
	check(t, service.tickets.issue(t.Context(), "stray"))
	check(t, service.log.PutInput(t.Context(), "stray", []byte("x")))
	var orphans map[string]bool
	for _, want := range []int{2, 1} {
		var err error
		orphans, err = service.cleanUp(t.Context(), orphans)
		check(t, err)
		inputs, _ := service.log.Inputs(t.Context())
		issued, _ := service.tickets.all(t.Context())
		if len(inputs) != want || len(issued) != want || inputs[0] != open.Ticket {
			t.Errorf("got the inputs %v and the tickets %v, want %d", inputs, issued, want)
		}
	}
}
