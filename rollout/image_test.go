package rollout_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/podio"
	"github.com/landfall-dev/landfall/rollout"
)

func TestSetImageAndTakeABadOneBack(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "Pod"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, true)
			id := w.workload(kind)
			first := w.pods()[0].Status.ContainerStatuses[0].ContainerID
			expectRunning := func() {
				t.Helper()
				pods := slices.DeleteFunc(w.pods(), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
				if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
					status := pod.Status.ContainerStatuses
					return len(status) == 1 && status[0].Ready && status[0].ContainerID != first && pod.Spec.Containers[0].Image == "lab/app:v2"
				}) {
					t.Errorf("no ready pod runs v2: %+v", pods)
				}
				_, _, err := podio.Output(t.Context(), w.cluster, id, "true")
				w.check(err)
			}
			w.expect(rollout.Healthy, rollout.Configured)(rollout.SetImage(t.Context(), w.cluster, id, imageFor("app", "lab/app:v2"), unsettled))
			expectRunning()

			good, options := w.field(id, "spec"), unsettled
			var evidence *rollout.Result
			options.RollbackOnFailure, options.Progress = true, func(event rollout.Event) {
				if event.Type == rollout.EventRollback && w.field(id, "spec") != good {
					evidence = event.Result
				}
			}
			absent := imageFor("", w.sandbox.Registry()+"/lab/app:nope")
			result := w.expect(rollout.Failed, rollout.Configured)(rollout.SetImage(t.Context(), w.cluster, id, absent, options))
			if evidence == nil || evidence.Rollback != nil || !strings.Contains(evidence.Problems[0].Message, "nope") {
				t.Errorf("before the rollback, the evidence was %+v", evidence)
			}
			if back := result.Rollback; back == nil || back.Verdict != rollout.Healthy || (back.Revision == 2) == (kind == "Pod") {
				t.Errorf("got the rollback %+v", back)
			}
			w.expectField(id, "spec", good)
			expectRunning()
		})
	}
}

func TestImagesFindTheirContainers(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	id := w.workload("CronJob", func(pod *corev1.PodSpec) {
		pod.Containers = append(pod.Containers, corev1.Container{Name: "proxy", Image: "p"})
		pod.InitContainers = []corev1.Container{{Name: "migrate", Image: "m"}}
	})
	const images = "spec.jobTemplate.spec.template.spec.[containers.#.image,initContainers.#.image]|@flatten"
	for _, c := range []struct {
		images        []rollout.Image
		want, refusal string
	}{
		{images: imageFor("migrate", "a"), want: `["lab/app:v1","p","a"]`},
		{images: []rollout.Image{{Image: "b"}, {Image: "c"}}, want: `["b","c","a"]`},
		{images: []rollout.Image{{Container: "proxy", Image: "d"}, {Container: "*", Image: "e"}}, want: `["e","d","e"]`},
		{
			images:  []rollout.Image{{Container: "app", Image: "f"}, {Container: "db", Image: "f"}},
			refusal: `no container "db"; it has: app, proxy, migrate (init)`,
		},
		{images: []rollout.Image{{Image: "f"}, {Image: "f"}, {Image: "f"}}, refusal: "too many"},
		{images: []rollout.Image{{Image: "f"}, {Container: "app", Image: "f"}}, refusal: "or none"},
		{images: imageFor("app", ""), refusal: "not an image"},
	} {
		if c.refusal != "" {
			w.expectRefusal(c.refusal)(rollout.SetImage(t.Context(), w.cluster, id, c.images, unsettled))
			c.want = `["e","d","e"]`
		} else {
			w.expect(rollout.Healthy, rollout.Configured)(rollout.SetImage(t.Context(), w.cluster, id, c.images, unsettled))
		}
		w.expectField(id, images, c.want)
	}
	w.expect(rollout.Unknown, rollout.Configured)(
		rollout.SetImage(t.Context(), w.cluster, id, imageFor("app", "g"), rollout.Options{DryRun: true}))
	w.expectField(id, images, `["e","d","e"]`)
	w.expectField(id, `metadata.managedFields.#(manager=="landfall-edit").operation`, "Update")
	w.expectRefusal("cannot be changed")(rollout.SetImage(t.Context(), w.cluster, w.workload("ReplicaSet"), imageFor("", "a"), unsettled))
}
