package release_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// schemaless is the CRD of a kind that takes any fields, and has no controller.
func (f *fixture) schemaless(group, kind string) string {
	plural := strings.ToLower(kind) + "s"
	f.removeLater("crd/" + plural + "." + group)
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %s.%s, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s},
    versions: [{name: v1, served: true, storage: true,
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind)
}

func TestARouteIsWarnedOfItsBackendsInOtherNamespaces(t *testing.T) {
	f := newFixture(t)
	far := fixtureOn(t, f.sandbox)
	far.apply(plain, front{selector: " "}.String())
	// The kind has a name of its own, so that it cannot clash with a test that installs the Gateway API.
	kind := "T" + strings.TrimPrefix(f.namespace, "test-") + "Route"
	result := f.apply(plain, f.schemaless("gateway.networking.k8s.io", kind), fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1,
  kind: %s, metadata: {name: web},
  spec: {rules: [{backendRefs: [{name: web, namespace: %s, port: 80}, {name: gone, namespace: %[2]s, port: 80}]}]}}`, kind, far.namespace))
	f.wantProblems(result, rollout.Healthy, "warning .*/web: it routes to service/gone in namespace "+far.namespace+", which does not exist")
}

// The test plays the operator, and starts once the run has judged the resource.
func TestAServiceWaitsForThePodsOfAnOperator(t *testing.T) {
	t.Parallel()
	texts := placer(t)
	for name, saysWhenReady := range map[string]bool{"until its resource is healthy": true, "for the patience if it has no status": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(plain, f.schemaless("NS.example.com", "Store"))
			f.apply(shop, texts(docs{front{}, served{}})...)
			var once sync.Once
			seen, ended := make(chan struct{}), make(chan struct{})
			options := release.Options{Name: "shop", Policy: rollout.Policy{Patience: time.Hour}, Progress: func(event rollout.Event) {
				if event.Type == rollout.EventProblem || saysWhenReady && event.Type == rollout.EventHealth && event.Object.Kind == "Store" {
					once.Do(func() { close(seen) })
				}
			}}
			if saysWhenReady {
				options.Policy.Patience = -1
				options.Policy.Rules = map[schema.GroupKind]string{{Group: f.namespace + ".example.com", Kind: "Store"}: "has(object.status)"}
			}
			const store = literal("{apiVersion: NS.example.com/v1, kind: Store, metadata: {name: db}}")
			var result *rollout.Result
			var err error
			go func() {
				defer close(ended)
				result, err = f.try(options, texts(docs{front{selector: "tier: db"}, served{}, store})...)
			}()
			select {
			case <-seen:
				f.apply(plain, texts(docs{served{name: "db", labels: "tier: db"}})...)
				f.edit("stores.NS.example.com/db", `{"status": {"ready": true}}`)
				<-ended
			case <-ended:
			}
			f.must(err)
			f.wantProblems(result, rollout.Healthy, "")
		})
	}
}
