package manifest_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"github.com/landfall-dev/landfall/manifest"
)

func TestValidate(t *testing.T) {
	t.Parallel()
	const crd = "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c}, " +
		"spec: {group: a.k8s.io, names: {kind: Widget}}}"
	for _, test := range []struct {
		typeName, body, want string
		reason               manifest.Reason
	}{
		{"apps/v1 Deployment", "spec: {replicas: null, template: {metadata: {creationTimestamp: null}}}\nstatus: {new: 1}", "", ""},
		{"v1 ResourceQuota", "spec: {hard: {cpu: 0.5, memory: 1Gi, pods: 3}}", "", ""},
		{"serving.knative.dev/v1 Service", "anything: 1", "", ""},
		{"networking.x-k8s.io/v1 Ingress", "anything: 1", "", ""},
		{"a.k8s.io/v1 Widget", crd, "", ""},
		{"a.b/v1 Widget", "  annotations:\n    scrape: true",
			`f:6: Widget a: metadata.annotations["scrape"] must be a string; write "true" in quotes`, ""},
		{"v1 ConfigMap", "data: {version: 1.10}", `data["version"] must be a string; write "1.10" in quotes`, ""},
		{"v1 Secret", "stringData: {pin: 1234}", `stringData["pin"] must be a string; write it in quotes`, ""},
		{"v1 Secret", "stringData: {pin:1234}", `f:5: Secret a: stringData has a key that is not valid; is a space missing after a colon?`, ""},
		{"v1 Secret", "data:\n  a: YQ==\n  pin=1234: 5",
			`f:7: Secret a: data has a key that is not valid; is a space missing after a colon?`, ""},
		{"v1 Secret", "data: {pin: not base64}", `data["pin"] must be a base64 string; plain text belongs in stringData`, ""},
		{"apps/v1 Deployment", "spec: {replicas: '2'}", "spec.replicas must be a number; remove the quotes", ""},
		{"apps/v1 Deployment", "spec: {replicas: 1.5}", "must be a whole number", ""},
		{"apps/v1 Deployment", "spec: {replicas: 4294967296}", "does not fit in a 32-bit integer", ""},
		{"apps/v1 Deployment", "spec: {paused: 1}", "must be true or false, not a number", ""},
		{"v1 Pod", "spec: {containers: {name: a}}", "spec.containers must be a list, not a map", ""},
		{"v1 Pod", "spec:\n  containers:\n  - resources:\n      limits: {memory: 1GB}",
			`f:8: Pod a: spec.containers[0].resources.limits["memory"] must be a quantity such as 500m, 2 or 128Mi`, ""},
		{"v1 Service", "spec: {ports: [{targetPort: true}]}", "must be a whole number or a string", ""},
		{"apps/v1 Deployment", "spec:\n  replcias: 2",
			`f:6: Deployment a: spec.replcias is not a known field; did you mean "replicas"?`, manifest.ReasonUnknownField},
		{"apps/v1 Deployment", "replicas: 2", `does it belong under "spec"?`, manifest.ReasonUnknownField},
		{"a.b/v1 Widget", "  lables: {}", `did you mean "labels"?`, manifest.ReasonUnknownField},
		{"apps/v1 Deploymnet", "",
			`f:2: Deploymnet a: kind "Deploymnet" is not known in "apps/v1"; did you mean "Deployment"?`, manifest.ReasonUnknownKind},
		{"v1 deployment", "", `did you mean "Deployment" in apps/v1?`, manifest.ReasonUnknownKind},
		{"v1 Deployment", "", `apiVersion "v1" has no kind Deployment; use apps/v1`, manifest.ReasonUnknownKind},
		{"app/v1 Deployment", "", "use apps/v1", manifest.ReasonUnknownKind},
		{"rbac.authorisation.k8s.io/v1 Role", "", "use rbac.authorization.k8s.io/v1", manifest.ReasonUnknownKind},
		{"a.k8s.io/v1 widget", crd, `did you mean "Widget"?`, manifest.ReasonUnknownKind},
		{"extensions/v1beta1 Ingress", "",
			"f:1: Ingress a: apiVersion extensions/v1beta1 was removed in Kubernetes 1.22; use networking.k8s.io/v1", manifest.ReasonRemovedVersion},
		{"apps/v1beta2 Deployment", "", "1.16; use apps/v1", manifest.ReasonRemovedVersion},
		{"batch/v1beta1 CronJob", "", "1.25; use batch/v1", manifest.ReasonRemovedVersion},
		{"events.k8s.io/v1beta1 Event", "", "1.25; use events.k8s.io/v1", manifest.ReasonRemovedVersion},
		{"flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema", "", "1.26; use flowcontrol.apiserver.k8s.io/v1", manifest.ReasonRemovedVersion},
		{"autoscaling/v2beta2 HorizontalPodAutoscaler", "", "1.26; use autoscaling/v2", manifest.ReasonRemovedVersion},
		{"apiextensions.k8s.io/v1beta1 CustomResourceDefinition", "", "1.22; use apiextensions.k8s.io/v1", manifest.ReasonRemovedVersion},
		{"policy/v1beta1 PodSecurityPolicy", "", "use Pod Security Admission", manifest.ReasonRemovedVersion},
	} {
		t.Run(test.typeName, func(t *testing.T) {
			apiVersion, kind, _ := strings.Cut(test.typeName, " ")
			err := manifest.Validate(parse(t, "apiVersion: "+apiVersion+"\nkind: "+kind+"\nmetadata:\n  name: a\n"+test.body))
			if err == nil && test.want == "" {
				return
			}
			inputErrors, _ := errors.AsType[manifest.Errors](err)
			if len(inputErrors) != 1 || test.want == "" || !strings.HasSuffix(err.Error(), test.want) || inputErrors[0].Reason != test.reason {
				t.Errorf("error = %v, want one that ends %q with reason %q", err, test.want, test.reason)
			}
		})
	}
}

func TestValidateAcceptsEveryFieldOfEveryStableKind(t *testing.T) {
	t.Parallel()
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(*runtime.RawExtension, randfill.Continue) {}, func(*metav1.FieldsV1, randfill.Continue) {})
	checked := 0
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		typed, ok := reflect.New(goType).Interface().(metav1.Object)
		if !ok || strings.Contains(gvk.Version, "a") { // alpha or beta
			continue
		}
		filler.Fill(typed)
		typed.SetName("a")
		if secret, ok := typed.(*corev1.Secret); ok { // the one kind whose keys are checked
			secret.Data, secret.StringData = map[string][]byte{"tls.crt": {1}}, map[string]string{".a-B_1": "b"}
		}
		typed.(runtime.Object).GetObjectKind().SetGroupVersionKind(gvk)
		data, err := json.Marshal(typed)
		if err := errors.Join(err, manifest.Validate(parse(t, string(data)))); err != nil {
			t.Errorf("%s: %v", gvk, err)
		}
		checked++
	}
	if checked < 50 {
		t.Errorf("checked only %d kinds", checked)
	}
}

func TestObjectsBuiltInCode(t *testing.T) {
	t.Parallel()
	object := manifest.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": map[string]any{"name": "a", "labels": map[string]string{"a": "b"}, "annotations": map[string]any{"n": 1}},
		"spec":     map[string]any{"replicas": 2},
	}}}
	want := "Deployment a: metadata.annotations[\"n\"] must be a string; write \"1\" in quotes\nthe object is empty"
	if got := message(manifest.Validate([]manifest.Object{object, {}})); got != want {
		t.Errorf("error = %q, want %q", got, want)
	}
	if replicas, _, _ := unstructured.NestedInt64(object.Clean().Object, "spec", "replicas"); replicas != 2 {
		t.Errorf("Clean gave %d replicas, want 2", replicas)
	}
}
