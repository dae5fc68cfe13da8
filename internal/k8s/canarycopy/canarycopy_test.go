package canarycopy

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	objects, err := manifest.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	objects[0].SetNamespace("ns")
	return objects[0].Unstructured
}

func as[T any](t *testing.T, object *unstructured.Unstructured) *T {
	t.Helper()
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		t.Fatal(err)
	}
	return typed
}

func web(t *testing.T, podLabels, podSpec, spec string) *unstructured.Unstructured {
	t.Helper()
	return parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {landfall.dev/release: ns/shop}},
  spec: {`+spec+` selector: {matchLabels: {`+podLabels+`}}, template: {metadata: {labels: {`+podLabels+`}}, spec: {`+podSpec+`}}}}`)
}

func TestPods(t *testing.T) {
	for _, c := range []struct {
		percent      int
		stable, want int32
	}{{10, 9, 1}, {10, 1, 1}, {1, 10, 1}, {10, 90, 10}, {25, 6, 2}, {50, 4, 4}, {90, 4, 4}, {100, 4, 4}} {
		if got := Pods(c.percent, c.stable); got != c.want {
			t.Errorf("%d%% beside %d pods is %d pods, want %d", c.percent, c.stable, got, c.want)
		}
	}
}

func TestACopyUsesTheCopiesOfAllItsConfiguration(t *testing.T) {
	const env = `envFrom: [{configMapRef: {name: a}}, {secretRef: {name: a}}, {configMapRef: {name: same}}],
    env: [{name: A, valueFrom: {configMapKeyRef: {name: a, key: a}}}, {name: a, valueFrom: {secretKeyRef: {name: a, key: a}}}]`
	original := web(t, "app: web", `imagePullSecrets: [{name: a}], serviceAccountName: a, aNewerField: kept,
    containers: [{name: a, `+env+`}], initContainers: [{name: b, `+env+`}],
    volumes: [{name: a, configMap: {name: a}}, {name: b, secret: {secretName: a}}, {name: c, persistentVolumeClaim: {claimName: a}},
      {name: d, projected: {sources: [{configMap: {name: a}}, {secret: {name: a}}]}},
      {name: e, csi: {driver: d, nodePublishSecretRef: {name: a}}}]`, "")
	before, set := original.DeepCopy(), Set{ID: "abcde"}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		config := parse(t, "{apiVersion: v1, kind: "+kind+", metadata: {name: a, labels: {dashboard: 'yes'}}, data: {a: YQ==}}")
		set.AddConfig(manifest.IDOf(config), config)
	}
	if err := set.AddDeployment(manifest.IDOf(original), original, true); err != nil {
		t.Fatal(err)
	}
	copied := set.Deployments[0].Object
	got := podspec.References(&as[appsv1.Deployment](t, copied).Spec.Template.Spec)
	want := podspec.References(&as[appsv1.Deployment](t, before).Spec.Template.Spec)
	for i, reference := range want {
		if reference.Name == "a" && (reference.Kind == "ConfigMap" || reference.Kind == "Secret") {
			want[i].Name = "a-canary-abcde"
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the copy uses\n%+v, want\n%+v", got, want)
	}
	if field, _, _ := unstructured.NestedString(copied.Object, "spec", "template", "spec", "aNewerField"); field != "kept" {
		t.Error("the copy has lost a field that this version does not know")
	}
	if len(set.Config[0].Object.GetLabels()) != 1 || copied.GetAnnotations()["landfall.dev/release"] != "" {
		t.Errorf("the copies have the labels %v and the annotations %v", set.Config[0].Object.GetLabels(), copied.GetAnnotations())
	}
	if as[appsv1.Deployment](t, original).String() != as[appsv1.Deployment](t, before).String() {
		t.Error("the original was changed")
	}
}

func TestACopySelectsNoStablePod(t *testing.T) {
	original, set := web(t, "app: web", "", ""), Set{ID: "abcde"}
	unstructured.RemoveNestedField(original.Object, "spec", "selector", "matchLabels")
	expressions := []any{map[string]any{"key": "app", "operator": "Exists"}}
	if err := unstructured.SetNestedSlice(original.Object, expressions, "spec", "selector", "matchExpressions"); err != nil {
		t.Fatal(err)
	}
	if err := set.AddDeployment(manifest.IDOf(original), original, true); err != nil {
		t.Fatal(err)
	}
	copied := as[appsv1.Deployment](t, set.Deployments[0].Object)
	selector, err := metav1.LabelSelectorAsSelector(copied.Spec.Selector)
	if err != nil || selector.Matches(labels.Set{"app": "web"}) || !selector.Matches(labels.Set(copied.Spec.Template.Labels)) {
		t.Errorf("the selector is %v (%v)", selector, err)
	}
}

func TestOnlyACopyIsTakenForOne(t *testing.T) {
	for _, name := range []string{"web", strings.Repeat("a", 253), strings.Repeat("a.", 126) + "a"} {
		original, set := web(t, "app: web", "", ""), Set{ID: "abcde", Release: "ns/shop"}
		original.SetName(name)
		if err := set.AddDeployment(manifest.IDOf(original), original, true); err != nil {
			t.Fatal(err)
		}
		copied := set.Deployments[0].Object
		if marks, isCopy := MarksOf(copied); !isCopy || marks != (Marks{"abcde", name, "ns/shop"}) {
			t.Errorf("the copy's marks are %+v", marks)
		}
		if faults := validation.IsDNS1123Subdomain(copied.GetName() + "-0123456789"); len(faults) > 0 {
			t.Errorf("its ReplicaSet cannot be named: %v", faults)
		}
		for _, own := range []string{name, "web-canary"} {
			copied.SetName(own)
			if _, isCopy := MarksOf(copied); isCopy {
				t.Errorf("a user's %s with the marks of a copy is taken for one", own)
			}
		}
	}
}

func TestObstacles(t *testing.T) {
	service := func(name, selector, target string) *corev1.Service {
		const head = "{apiVersion: v1, kind: Service, metadata: {name: "
		return as[corev1.Service](t, parse(t, head+name+"}, spec: {selector: {"+selector+"}, ports: [{port: 80, targetPort: "+target+"}]}}"))
	}
	const claim, port = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", "containers: [{ports: [{containerPort: 8080}]}]"
	type modes = []corev1.PersistentVolumeAccessMode
	readable := modes{corev1.ReadOnlyMany, corev1.ReadWriteOnce}
	all, byVersion, moved := service("web", "app: web", "8080"), service("v1", "v: one", "8080"), service("web", "app: web", "9090")
	for name, c := range map[string]struct {
		podSpec, spec string
		modes         modes
		services      []*corev1.Service
		changed       *corev1.Service
		want          string
	}{
		"nothing":                     {services: []*corev1.Service{all}},
		"Recreate":                    {spec: "strategy: {type: Recreate},", want: "Recreate"},
		"one node's claim":            {podSpec: claim, modes: modes{corev1.ReadWriteOnce}, want: "data is ReadWriteOnce"},
		"one pod's claim":             {podSpec: claim, modes: modes{corev1.ReadWriteOncePod}, want: "data is ReadWriteOncePod"},
		"a shared claim":              {podSpec: claim, modes: modes{corev1.ReadWriteOnce, corev1.ReadWriteMany}},
		"writing where many may read": {podSpec: claim, modes: readable, want: "data is ReadWriteOnce"},
		"reading where many may":      {podSpec: strings.Replace(claim, "data", "data, readOnly: true", 1), modes: readable},
		"one of two Services follows the pods": {
			services: []*corev1.Service{service("metrics", "app: web", "8080"), service("web", "v: one", "8080")},
			changed:  service("web", "v: two", "8080"), want: "service/web selects its old pods",
		},
		"its only Service is left":    {services: []*corev1.Service{byVersion}, want: "service/v1 selects its old pods"},
		"one of two Services is left": {services: []*corev1.Service{byVersion, all}},
		"the port moves":              {services: []*corev1.Service{all}, changed: moved, want: "port 8080"},
		"the pods have both ports":    {podSpec: port, services: []*corev1.Service{all}, changed: moved},
	} {
		t.Run(name, func(t *testing.T) {
			s := Surroundings{
				Services: map[string][]*corev1.Service{"ns": c.services}, Claims: map[manifest.ID]modes{ClaimID("ns", "data"): c.modes},
			}
			if c.changed != nil {
				s.NewServices = map[manifest.ID]*corev1.ServiceSpec{{Kind: "Service", Namespace: "ns", Name: "web"}: &c.changed.Spec}
			}
			live, wanted := web(t, "app: web, v: one", "", ""), web(t, "app: web, v: two", c.podSpec, c.spec)
			got := s.Obstacle(as[appsv1.Deployment](t, live), as[appsv1.Deployment](t, wanted))
			if (got == nil) != (c.want == "") || got != nil && !strings.Contains(got.Why, c.want) {
				t.Errorf("got %v, want %q", got, c.want)
			}
		})
	}
}
