package rollout_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// workshop is a namespace whose pods run on the real kubelet, or else on a simulated node.
type workshop struct {
	*testing.T
	sandbox *sandboxtest.Cluster
	cluster *kube.Cluster
	place   func(*corev1.PodSpec)
}

var unsettled = rollout.Options{Policy: rollout.Policy{Settle: -1}}

func newWorkshop(t *testing.T, kubelet bool) *workshop {
	w := &workshop{T: t, sandbox: sandboxtest.Shared(t), place: func(*corev1.PodSpec) {}}
	if kubelet {
		w.sandbox.NeedKubelet(t)
	} else {
		_, w.place = w.sandbox.SimulatedNodes(t, 1)
	}
	cluster, err := kube.Connect(w.sandbox.Config())
	w.check(err)
	t.Cleanup(cluster.Close)
	w.cluster = cluster.InNamespace(w.sandbox.Namespace(t))
	return w
}

func (w *workshop) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workshop) apply(yaml string) manifest.ID {
	w.Helper()
	objects, err := manifest.Parse("test", []byte(yaml))
	w.check(err)
	live, err := kube.Apply(w.Context(), w.cluster, objects[0].Unstructured, kube.WriteOptions{})
	w.check(err)
	return manifest.IDOf(live)
}

// workload makes an object named after its kind, with one container, "app", and waits until it is healthy.
func (w *workshop) workload(kind string, edits ...func(*corev1.PodSpec)) manifest.ID {
	w.Helper()
	pod := corev1.PodSpec{
		Containers: []corev1.Container{
			{Name: "app", Image: "lab/app:v1", Command: []string{"sh", "-c", "trap exit TERM; sleep 3600 & wait"}},
		},
		TerminationGracePeriodSeconds: new(int64(5)),
	}
	w.place(&pod)
	for _, edit := range edits {
		edit(&pod)
	}
	if kind == "Job" || kind == "CronJob" {
		pod.RestartPolicy = corev1.RestartPolicyNever
	}
	podSpec, err := json.Marshal(pod)
	w.check(err)
	name := strings.ToLower(kind)
	template := fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: %s}", name, podSpec)
	version, spec := "apps/v1", fmt.Sprintf("{selector: {matchLabels: {app: %s}}, %s}", name, template)
	switch kind {
	case "Pod":
		version, spec = "v1", string(podSpec)
	case "Job":
		version, spec = "batch/v1", "{"+template+"}"
	case "CronJob":
		version, spec = "batch/v1", "{schedule: '0 0 29 2 *', jobTemplate: {spec: {"+template+"}}}"
	}
	id := w.apply(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s", version, kind, name, spec))
	if kind != "Job" {
		w.expect(rollout.Healthy, "")(rollout.Wait(w.Context(), w.cluster, []manifest.ID{id}, rollout.WaitOptions{Policy: unsettled.Policy}))
	}
	return id
}

// customKind installs a CRD with a scale subresource, and returns its API version.
func (w *workshop) customKind() (crd manifest.ID, apiVersion string) {
	w.Helper()
	group := w.cluster.Namespace() + ".example.com"
	crd = w.apply(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.` + group + `}
spec:
  group: ` + group + `
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
     subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}`)
	w.Cleanup(func() { w.sandbox.Kubectl(w, "", "delete", "crd", crd.Name, "--ignore-not-found", "--wait=false") })
	sandboxtest.Eventually(w, "the new kind", func() bool {
		_, err := w.cluster.ResourceNamed(w.Context(), crd.Name)
		return err == nil
	})
	return crd, group + "/v1"
}

// field returns a field of the live object by its gjson path, or "gone".
func (w *workshop) field(id manifest.ID, path string) string {
	w.Helper()
	resource, err := w.cluster.Resource(w.Context(), id.GroupKind().WithVersion(""))
	w.check(err)
	live, err := kube.Get[unstructured.Unstructured](w.Context(), resource, id.Namespace, id.Name)
	if errors.Is(err, kube.ErrNotFound) {
		return "gone"
	}
	w.check(err)
	data, err := live.MarshalJSON()
	w.check(err)
	return gjson.GetBytes(data, path).String()
}

func (w *workshop) expectField(id manifest.ID, path, want string) {
	w.Helper()
	if got := w.field(id, path); got != want {
		w.Errorf("%s has %s = %s, want %s", id.Short(), path, got, want)
	}
}

func (w *workshop) pods() []*corev1.Pod {
	w.Helper()
	pods, err := kube.List[corev1.Pod](w.Context(), w.cluster, w.cluster.Namespace(), kube.Selector{})
	w.check(err)
	return pods
}

func (w *workshop) expect(verdict rollout.Verdict, action rollout.Action) func(*rollout.Result, error) *rollout.Result {
	return func(result *rollout.Result, err error) *rollout.Result {
		w.Helper()
		if err != nil || result.Verdict != verdict || result.Objects[0].Action != action {
			w.Fatalf("got %+v, %v; want %s and %q", result, err, verdict, action)
		}
		return result
	}
}

func (w *workshop) expectRefusal(words string) func(*rollout.Result, error) {
	return func(_ *rollout.Result, err error) {
		w.Helper()
		if !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), words) {
			w.Errorf("got %v, want ErrInvalid with %q", err, words)
		}
	}
}

func (w *workshop) throughRelay() (*sandboxtest.Relay, *kube.Cluster) {
	relay := w.sandbox.Relay(w)
	cluster, err := kube.Connect(relay.Config())
	w.check(err)
	w.Cleanup(cluster.Close)
	return relay, cluster.InNamespace(w.cluster.Namespace())
}

func imageFor(container, image string) []rollout.Image {
	return []rollout.Image{{Container: container, Image: image}}
}
