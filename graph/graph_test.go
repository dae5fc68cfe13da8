package graph_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestFollowsOwnersAndNotLabels(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply("shop", deployment("web", "1", sleeps, "")+service+configMap("conf"))
	f.apply("other", deployment("twin", "1", crashes, ""))
	await := f.watch(graph.Options{})
	g := await("both pods", func(g *graph.Graph) bool {
		return g.Verdict == rollout.Healthy && nodeOf(g, "service/web").Message != ""
	})
	f.same("descendants", nodes(g, graph.Descendant), []string{"replicaset/web-* healthy", "pod/web-* healthy"})
	f.same("outsiders", nodes(g, graph.Referenced), []string{})

	alone, err := graph.Object(t.Context(), f.cluster, manifest.ID{Kind: "Service", Name: "web"})
	f.must(err)
	f.same("the Service by itself", edges(alone), []string{"service/web selects pod/twin-*", "service/web selects pod/web-*"})

	f.kubectl("", "delete", "configmap/conf", "deployment/twin", "--wait=false")
	f.kubectl("", "scale", "deployment/web", "--replicas=0")
	await("the pod to go, and the ConfigMap to be missed", func(g *graph.Graph) bool {
		return g.Verdict == rollout.Failed && slices.Equal(nodes(g, graph.Descendant), []string{"replicaset/web-* healthy"}) &&
			slices.Equal(problems(g), []string{"error configmap/conf Missing", "warning service/web NoPods"})
	})

	f.kubectl("", "annotate", "deployment/web", "--overwrite", "landfall.dev/release="+f.namespace+"/other")
	g = f.status(graph.Options{})
	f.same("an object that another release took",
		[]any{nodeOf(g, "deployment/web").Reason, nodes(g, graph.Descendant)}, []any{"OwnedElsewhere", []string{}})
}

func TestPausedDeploymentWithCrashingPodsIsNotHealthy(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply("shop", deployment("web", "1", crashes, ""))
	await := f.watch(graph.Options{})
	await("the crash", verdictIs(rollout.Failed))
	f.kubectl("", "rollout", "pause", "deployment/web")
	await("the crash to outlast the pause", func(g *graph.Graph) bool {
		return g.Verdict == rollout.Failed && slices.Equal(problems(g), []string{"error replicaset/web-* CrashLoopBackOff"})
	})
}

func TestReferencesToWhatDoesNotExist(t *testing.T) {
	f := newFixture(t)
	f.kubectl("", "create", "configmap", "outside")
	f.apply("shop", deployment("web", "0",
		`envFrom: [{configMapRef: {name: outside}}, {secretRef: {name: maybe, optional: true}}], `+
			`env: [{name: A, valueFrom: {secretKeyRef: {name: env, key: a}}}]`,
		`serviceAccountName: account, imagePullSecrets: [{name: pull}],
      volumes: [{name: a, persistentVolumeClaim: {claimName: claim}}, {name: b, projected: {sources: [{secret: {name: projected}}]}}]`)+`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {tls: [{secretName: tls}],
 rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: gone, port: {number: 80}}}}]}}]}}
---
{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web},
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web},
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gone},
 subjects: [{kind: ServiceAccount, name: default}, {kind: User, name: someone}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: puller}, imagePullSecrets: [{name: registry}]}
`)
	g := f.status(graph.Options{})
	var messages []string
	for _, problem := range g.Problems {
		if problem.Severity == health.SeverityError {
			messages = append(messages, problem.Object.Short()+": "+strings.TrimSuffix(problem.Message, ", which does not exist"))
		}
	}
	f.same("errors", messages, []string{
		"deployment/web: it uses serviceaccount/account", "deployment/web: it uses secret/pull to pull images",
		"deployment/web: it uses secret/env",
		"deployment/web: it uses persistentvolumeclaim/claim", "deployment/web: it uses secret/projected",
		"ingress/web: it routes to service/gone",
		"ingress/web: it uses secret/tls for TLS", "rolebinding/web: it binds role/gone",
		"serviceaccount/puller: it uses secret/registry to pull images",
	})
	f.same("verdict and outsiders",
		[]any{g.Verdict, nodeOf(g, "secret/maybe").Optional, nodeOf(g, "secret/env").Optional, nodeOf(g, "configmap/outside").Origin},
		[]any{rollout.Failed, true, false, graph.Referenced})
	if !slices.Contains(edges(g), "horizontalpodautoscaler/web scales deployment/web") {
		t.Errorf("no edge from the autoscaler: %q", edges(g))
	}
}

func TestFindsWhatAnOperatorMade(t *testing.T) {
	f := newFixture(t)
	f.kubectl(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: brokers.graph.example.com},
spec: {group: graph.example.com, names: {kind: Broker, plural: brokers}, scope: Namespaced,
  versions: [{name: v1, served: true, storage: true,
 schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, "apply", "--server-side", "-f", "-")
	sandboxtest.Eventually(t, "discovery to list brokers", func() bool {
		_, err := f.cluster.ResourceNamed(t.Context(), "brokers.graph.example.com")
		return err == nil
	})
	f.apply("shop", "{apiVersion: graph.example.com/v1, kind: Broker, metadata: {name: main}}")
	await := f.watch(graph.Options{})
	await("health", verdictIs(rollout.Healthy))

	create := func(owner, text string) {
		uid := f.kubectl("", "get", "brokers.graph.example.com", owner, "-o", "jsonpath={.metadata.uid}")
		f.kubectl(strings.ReplaceAll(text, "metadata: {name:",
			fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: graph.example.com/v1, kind: Broker, name: %s, uid: %s}], name:", owner, uid)),
			"create", "-f", "-")
	}
	create("main", "apiVersion: graph.example.com/v1\nkind: Broker\nmetadata: {name: shard}\n")
	create("shard", configMap("made")+deployment("web", "1", "imagePullPolicy: Never", "serviceAccountName: absent"))
	f.kubectl("", "create", "configmap", "unrelated")
	await("the refusal", func(g *graph.Graph) bool {
		return slices.Equal(problems(g), []string{"error deployment/web FailedCreate"})
	})

	g := f.status(graph.Options{})
	f.same("edges", edges(g), []string{
		"broker/main owns broker/shard", "broker/shard owns configmap/made", "broker/shard owns deployment/web",
		"deployment/web owns replicaset/web-*", "deployment/web uses serviceaccount/absent",
	})
	f.same("health", []any{g.Verdict, nodes(g, graph.FromManifest)}, []any{rollout.Failed, []string{"broker/main failed"}})
}

func TestFindsAStatefulSetsClaimsWithoutOwners(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"data-db-7", "data-db-replica-0"} {
		f.kubectl(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: `+name+`},
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`, "create", "-f", "-")
	}
	f.apply("shop", `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "lab/app:v1"}]}},
volumeClaimTemplates: [{metadata: {name: data},
spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Pi}}}}]}}`)
	await := f.watch(graph.Options{})
	await("its claim and no other", func(g *graph.Graph) bool {
		return slices.Equal(edges(g), []string{"statefulset/db owns persistentvolumeclaim/data-db-0", "statefulset/db owns pod/db-*"})
	})
	f.kubectl("", "scale", "statefulset/db", "--replicas=0")
	await("the claim to stay, and not to count", func(g *graph.Graph) bool {
		return g.Verdict == rollout.Healthy && slices.Equal(edges(g), []string{"statefulset/db owns persistentvolumeclaim/data-db-0"})
	})
}

func TestKindsThatMayNotBeReadAreUnknown(t *testing.T) {
	f := newFixture(t)
	f.apply("shop", deployment("web", "0", sleeps, "")+configMap("conf"))
	f.watch(graph.Options{})("health", verdictIs(rollout.Healthy))
	allow := func(resources ...string) {
		f.cluster = f.connect(f.sandbox.User(t, f.namespace,
			rbacv1.PolicyRule{APIGroups: []string{"", "apps"}, Resources: resources, Verbs: []string{"list", "get"}}))
	}

	allow("secrets", "deployments", "replicasets", "pods", "events")
	g := f.status(graph.Options{})
	f.same("without ConfigMaps", []any{g.Verdict, nodes(g, graph.FromManifest), len(g.Warnings)},
		[]any{rollout.Healthy, []string{"deployment/web healthy", "configmap/conf unknown"}, 1})

	allow("secrets", "configmaps")
	g = f.status(graph.Options{Drift: true})
	f.same("without Deployments", []any{g.Verdict, nodes(g, graph.FromManifest)},
		[]any{rollout.Unknown, []string{"deployment/web unknown", "configmap/conf healthy"}})
	f.same("drift, and what was not compared", []int{len(g.Drift), len(g.DriftUnchecked)}, []int{0, 1})
	if _, err := graph.List(t.Context(), f.cluster, ""); !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("a list of all namespaces gave %v", err)
	}

	allow("configmaps")
	if _, err := graph.Release(t.Context(), f.cluster, shop, graph.Options{}); !errors.Is(err, kube.ErrForbidden) {
		t.Errorf("without Secrets: got %v, want a refusal and not an absent release", err)
	}
}

func TestWatchRidesOutALostConnection(t *testing.T) {
	f := newFixture(t)
	f.apply("shop", configMap("one"))
	relay, direct := f.sandbox.Relay(t), f.cluster
	f.cluster = f.connect(relay.Config())
	await := f.watch(graph.Options{})
	await("health", verdictIs(rollout.Healthy))
	f.cluster = direct

	relay.Cut()
	g := await("the graph to be stale", func(g *graph.Graph) bool { return g.Stale != "" })
	f.same("the last objects", nodes(g, graph.FromManifest), []string{"configmap/one healthy"})
	f.apply("shop", configMap("two"))
	relay.Restore()
	await("the upgrade", func(g *graph.Graph) bool {
		return g.Stale == "" && g.Number == 2 && slices.Equal(nodes(g, graph.FromManifest), []string{"configmap/two healthy"})
	})
}
