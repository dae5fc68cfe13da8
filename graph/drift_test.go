package graph_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/manifest"
)

var drifting = deployment("web", "0",
	`args: [a, b], env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}], `+
		`resources: {limits: {cpu: 1000m, memory: 1024Mi} }`, `hostNetwork: false`) +
	deployment("scaled", "0", sleeps, "") + `---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: scaled}
spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled} }
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: ` + password + `, user: first-sentinel}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {kept: x, gone: "y", url: "postgres://app:` + password + `@db"}
---
apiVersion: v1
kind: Pod
metadata: {name: bare}
spec: {schedulerName: none, tolerations: [{key: a, operator: Exists}],
 containers: [{name: app, image: "lab/app:v1", resources: {limits: {cpu: 0.5} } }]}
`

func TestDrift(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"helm3", "helm4", "landfall"} {
		t.Run(tool, func(t *testing.T) {
			f := newFixture(t)
			if tool == "landfall" {
				f.apply("shop", drifting)
			} else {
				f.helm(tool, "install", "shop", f.chart(drifting))
			}
			f.same("drift of a new release", drifts(f.status(graph.Options{Drift: true})), []string{})

			patch := func(object, patch string) { f.kubectl("", "patch", object, "--field-manager=edit", "-p", patch) }
			patch("deployment/web", `{"spec": {"template": {"spec": {"hostNetwork": true,
"containers": [{"name": "app", "image": "lab/app:v2", "args": ["a"],
"resources": {"limits": {"cpu": "1", "memory": "1073741824"}}, "$setElementOrder/env": [{"name": "D"}, {"name": "B"}, {"name": "A"}],
"env": [{"name": "C", "$patch": "delete"}, {"name": "D", "value": "second-sentinel"}]}]}}}}`)
			patch("secret/db", `{"stringData": {"user": "second-sentinel", "more": "third-sentinel"}}`)
			patch("configmap/conf", `{"data": {"gone": null, "url": "none", "new.key": ""}}`)
			patch("deployment/scaled", `{"spec": {"replicas": 1, "paused": false}}`)
			f.kubectl("", "scale", "deployment/web", "--replicas=1")

			g := f.status(graph.Options{Drift: true})
			const app = "deployment/web spec.template.spec.containers[name=app]"
			f.same("drift", drifts(g), []string{
				"deployment/web spec.replicas changed 0 1 kubectl",
				"deployment/web spec.template.spec.hostNetwork changed false true edit",
				app + `.image changed "lab/app:v1" "lab/app:v2" edit`,
				app + `.args changed ["a","b"] ["a"] edit`,
				app + `.env changed ["A","B"] ["B","A"]`,
				app + `.env[name=C] removed {"name":"C","value":"c"}`,
				app + `.env[name=D] added {"name":"D","value":"[redacted]"} edit`,
				"secret/db data.more added edit", "secret/db data.user changed edit",
				`configmap/conf data.gone removed "y"`, `configmap/conf data["new.key"] added "" edit`,
				`configmap/conf data.url changed "postgres://app:[redacted]@db" "none" edit`,
			})
			f.same("marks", []bool{nodeOf(g, "secret/db").Drifted, nodeOf(g, "deployment/scaled").Drifted}, []bool{true, false})
			f.keepsSecret(g)
		})
	}
}

func TestDiffShowsOnlyWhichSecretKeysChanged(t *testing.T) {
	f := newFixture(t)
	other := f.sandbox.Namespace(t)
	for _, value := range []string{"first-sentinel", password} {
		f.apply("shop", `{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: `+other+`}, stringData: {name: conf, password: `+value+`}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {copy: `+value+`}}`)
	}
	diffs, err := graph.Diff(t.Context(), f.cluster, shop, 1, 0)
	f.must(err)
	if len(diffs) != 2 || !strings.Contains(diffs[1].Diff, "only redacted values differ") ||
		!strings.Contains(diffs[0].Diff, "+  password: (new value)") || strings.Contains(diffs[0].Diff, "+  name:") {
		t.Errorf("got %s", asJSON(diffs))
	}
	f.keepsSecret(diffs)
}

func TestADeletedObjectIsDrift(t *testing.T) {
	f := newFixture(t)
	f.install("shop", configMap("gone")+configMap("held")+configMap("hook, annotations: {helm.sh/hook: pre-install} "))
	f.kubectl("", "patch", "configmap/held", "-p", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	f.kubectl("", "delete", "configmap", "gone", "held", "hook", "--wait=false")
	deleted := f.kubectl("", "get", "configmap/held", "-o", "jsonpath={.metadata.deletionTimestamp}")
	g := f.status(graph.Options{Drift: true})
	f.kubectl("", "patch", "configmap/held", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	f.same("drift", drifts(g), []string{"configmap/gone removed", `configmap/held metadata.deletionTimestamp added "` + deleted + `"`})
	f.same("not compared", len(g.DriftUnchecked), 0)
}

func TestAnEarlierRevisionsPasswordStaysHidden(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	version := func(value string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: ` + value + `}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v1",
  envFrom: [{secretRef: {name: db}}], command: [sh, -c, 'echo "app 1 has $password"; exit 1']}]}}`
	}
	f.apply("shop", version(password))
	f.kubectl("", "wait", "pod/web", "--for=jsonpath={.status.phase}=Failed", "--timeout=2m")
	f.apply("shop", version("another-value"))
	f.kubectl("", "create", "secret", "generic", "unrelated", "--from-literal=password=1", "--from-literal=user=app")
	alone, err := graph.Object(t.Context(), f.cluster, manifest.ID{Kind: "Pod", Namespace: f.namespace, Name: "web"})
	f.must(err)
	for _, g := range []*graph.Graph{f.status(graph.Options{}), alone} {
		f.same("log", g.Problems[0].Logs, []string{"app 1 has [redacted]"})
	}
}
