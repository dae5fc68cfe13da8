// Package operator is a small real controller for tests. It runs in the test's process, against the real API server.
//
//	apiVersion: operator.landfall.test/v1
//	kind: App
//	metadata: {name: web}
//	spec:
//	  makes: Deployment
//	  reports: ready
//	  template:
//	    spec:
//	      containers: [{name: app, image: lab/app:v1}]
//
// The type spec lists the fields.
package operator

import (
	"context"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// Group is the API group of the kinds App and Part. A Part has the spec of an App, and is made by one.
const Group = "operator.landfall.test"

const (
	apiVersion = Group + "/v1"
	// retryAfter is the pause before work that failed, or that spec.delay has put off, is looked at again.
	retryAfter = 200 * time.Millisecond
)

var writing = kube.WriteOptions{FieldManager: "test-operator"}

// Start installs the CRDs, and reconciles the Apps of one namespace until the test ends.
// Many tests may call it at once. The CRDs stay, because others may be using them.
func Start(t testing.TB, sandbox *sandboxtest.Cluster, namespace string) {
	t.Helper()
	cluster := sandboxtest.Must(kube.Connect(sandbox.Config()))(t)
	t.Cleanup(cluster.Close)
	c := &controller{cluster: cluster, namespace: namespace, wake: make(chan struct{}, 1), seen: map[version]time.Time{}}
	c.kinds = []*kube.Resource{install(t, cluster, namespace, "App", "apps"), install(t, cluster, namespace, "Part", "parts")}
	pods := sandboxtest.Must(cluster.ResourceNamed(t.Context(), "pods"))(t)

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	for _, resource := range append([]*kube.Resource{pods}, c.kinds...) {
		running.Go(func() {
			err := resource.Watch(ctx, kube.WatchOptions{Namespace: namespace, MetadataOnly: true}, c.noteChange)
			if ctx.Err() == nil {
				t.Errorf("the operator's watch of %s ended: %v", resource.Plural, err)
			}
		})
	}
	running.Go(func() { c.run(ctx, t) })
}

// install applies a CRD. The same apply from another test changes nothing, so no lock is needed.
func install(t testing.TB, cluster *kube.Cluster, namespace, kind, plural string) *kube.Resource {
	t.Helper()
	objects := sandboxtest.Must(manifest.Parse("crd", []byte(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: `+plural+`.`+Group+`}
spec:
  group: `+Group+`
  scope: Namespaced
  names: {kind: `+kind+`, plural: `+plural+`}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}},
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)))(t)
	var resource *kube.Resource
	sandboxtest.Eventually(t, "the kind "+kind+" to be served", func() bool {
		var err error
		resource, err = cluster.Resource(t.Context(), schema.FromAPIVersionAndKind(apiVersion, kind))
		if err == nil {
			_, err = kube.List[unstructured.Unstructured](t.Context(), resource, namespace, kube.Selector{})
		} else if _, err := kube.Apply(t.Context(), cluster, objects[0].Unstructured, writing); err != nil {
			t.Logf("installing the kind %s: %v", kind, err) // Two tests that create it at once can conflict.
		}
		return err == nil
	})
	return resource
}

type controller struct {
	cluster   *kube.Cluster
	namespace string
	kinds     []*kube.Resource
	wake      chan struct{}
	// seen holds when each generation of an App was first seen.
	seen map[version]time.Time
}

func (c *controller) noteChange(kube.WatchEvent) error {
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return nil
}

// run reconciles everything after any change, which is cheap enough in the namespace of one test.
func (c *controller) run(ctx context.Context, t testing.TB) {
	var lastError string
	for {
		var retry <-chan time.Time
		done, err := c.reconcileAll(ctx)
		if err != nil && ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			t.Logf("operator: %v", err)
		}
		if err != nil || !done {
			retry = time.After(retryAfter)
		}
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-retry:
		}
	}
}
