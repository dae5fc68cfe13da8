package kube_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// lifeCycle takes an object of any Go type through every generic call.
func lifeCycle[T any, P interface {
	*T
	metav1.Object
}](t *testing.T, scope kube.Scope, name, body string) {
	t.Helper()
	ctx, object := t.Context(), new(T)
	if err := yaml.Unmarshal([]byte(body), object); err != nil {
		t.Fatal(err)
	}
	P(object).SetName(name)
	P(object).SetLabels(map[string]string{"test": name})

	if preview := sandboxtest.Must(kube.Apply(ctx, scope, object, kube.WriteOptions{DryRun: true}))(t); P(preview).GetUID() == "" {
		t.Errorf("%T: a dry run did not return the server's object", object)
	}
	if _, err := kube.Get[T](ctx, scope, "", name); !errors.Is(err, kube.ErrNotFound) {
		t.Errorf("%T: after a dry run, got %v", object, err)
	}
	uid := P(sandboxtest.Must(kube.Apply(ctx, scope, object, kube.WriteOptions{}))(t)).GetUID()
	listed := sandboxtest.Must(kube.List[T](ctx, scope, "", kube.Selector{Labels: "test=" + name}))(t)
	if len(listed) != 1 || P(listed[0]).GetUID() != uid {
		t.Errorf("%T: listed %+v", object, listed)
	}
	if err := kube.Delete[T](ctx, scope, "", name, kube.DeleteOptions{UID: "a-namesake"}); err != nil {
		t.Errorf("%T: deleting a namesake gave %v", object, err)
	}
	sandboxtest.Must(kube.Wait(ctx, scope, "", name, func(live *T) bool {
		if live == nil {
			t.Fatalf("%T: it is gone", object)
		}
		sandboxtest.Must(kube.Patch[T](ctx, scope, "", name, types.MergePatchType,
			[]byte(`{"metadata":{"labels":{"seen":"yes"}}}`), kube.WriteOptions{}))(t)
		return P(live).GetLabels()["seen"] == "yes"
	}))(t)
	for range 2 {
		if err := kube.Delete[T](ctx, scope, "", name, kube.DeleteOptions{UID: uid}); err != nil {
			t.Errorf("%T: %v", object, err)
		}
		sandboxtest.Must(kube.Wait(ctx, scope, "", name, func(live *T) bool { return live == nil }))(t)
	}
}

func TestBuiltInKinds(t *testing.T) {
	t.Parallel()
	_, cluster := inOwnNamespace(t)
	name := cluster.Namespace()
	lifeCycle[corev1.Node](t, cluster, name, "spec: {unschedulable: true, taints: [{key: test, effect: NoExecute}]}")
	lifeCycle[corev1.Secret](t, cluster, name, "stringData: {a: b}")
	lifeCycle[corev1.PersistentVolumeClaim](t, cluster, name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}")
	lifeCycle[batchv1.Job](t, cluster, name,
		"spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
	lifeCycle[rbacv1.ClusterRole](t, cluster, name, "rules: []")
	lifeCycle[rbacv1.RoleBinding](t, cluster, name, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}")
	lifeCycle[unstructured.Unstructured](t, sandboxtest.Must(cluster.ResourceNamed(t.Context(), "cm"))(t), name,
		"{apiVersion: v1, kind: ConfigMap}")
}

func TestCustomResources(t *testing.T) {
	t.Parallel()
	_, cluster := inOwnNamespace(t)
	kind := schema.GroupVersionKind{Group: cluster.Namespace() + ".example.com", Kind: "Mouse"}
	if _, err := cluster.Resource(t.Context(), kind); !errors.Is(err, kube.ErrUnknownKind) {
		t.Fatalf("before its CRD, got %v", err)
	}
	crd := sandboxtest.Must(manifest.Parse("crd", fmt.Appendf(nil, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  versions:
  - {name: v1, served: true, storage: true,
     schema: {openAPIV3Schema: {type: object, properties: {tail: {type: integer}}}}}`, kind.Group)))(t)[0]
	sandboxtest.Must(kube.Apply(t.Context(), cluster, crd.Unstructured, kube.WriteOptions{}))(t)
	definitions := sandboxtest.Must(cluster.ResourceNamed(t.Context(), "crd"))(t)
	t.Cleanup(func() {
		_ = kube.Delete[unstructured.Unstructured](context.Background(), definitions, "", crd.GetName(), kube.DeleteOptions{})
	})
	sandboxtest.Eventually(t, "the new kind", func() bool { return second(cluster.Resource(t.Context(), kind)) == nil })

	type mouse struct {
		metav1.ObjectMeta `json:"metadata"`
		Tail              int `json:"tail"`
	}
	mice := sandboxtest.Must(cluster.Resource(t.Context(), kind))(t)
	lifeCycle[mouse](t, mice, cluster.Namespace(), "tail: 7")
	lifeCycle[unstructured.Unstructured](t, mice, cluster.Namespace(), "{apiVersion: "+kind.Group+"/v1, kind: Mouse}")
	unknownField := map[string]any{"metadata": map[string]any{"name": "a"}, "tale": 7}
	if _, err := kube.Apply(t.Context(), mice, &unknownField, kube.WriteOptions{}); !errors.Is(err, kube.ErrInvalid) {
		t.Errorf("an unknown field gave %v", err)
	}
}

func TestListReadsEveryPage(t *testing.T) {
	t.Parallel()
	_, cluster := inOwnNamespace(t)
	const count = 501
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error {
			meta := metav1.ObjectMeta{Name: fmt.Sprint("c", i), Labels: map[string]string{"many": "yes"}}
			return second(kube.Create(t.Context(), cluster, &corev1.ConfigMap{ObjectMeta: meta}, kube.WriteOptions{}))
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	configMaps := sandboxtest.Must(cluster.ResourceNamed(t.Context(), "configmaps.v1."))(t)
	listed := sandboxtest.Must(kube.List[metav1.PartialObjectMetadata](t.Context(), configMaps, cluster.Namespace(),
		kube.Selector{Labels: "many"}))(t)
	if len(listed) != count || listed[count-1].Kind != "ConfigMap" {
		t.Errorf("listed %d, want %d ConfigMaps", len(listed), count)
	}
}
