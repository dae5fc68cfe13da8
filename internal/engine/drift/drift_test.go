package drift

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/manifest"
)

// Drift from real edits is tested in test/drift and with package graph. These are the cases that a cluster seldom shows.
func TestCompare(t *testing.T) {
	const (
		custom  = "apiVersion: example.com/v1, kind: Widget"
		service = "apiVersion: v1, kind: Service"
		pod     = "apiVersion: v1, kind: Pod"
		secret  = "apiVersion: v1, kind: Secret"
		role    = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole"
		helm    = `{manager: helm, operation: Update, time: "2026-01-02T00:00:00Z", fieldsV1: {"f:spec": {"f:a": {}}}}`
	)
	owner := func(manager, day, fields string) string {
		return `{manager: ` + manager + `, operation: Update, time: "2026-01-0` + day + `T00:00:00Z", fieldsV1: {"f:spec": ` + fields + `}}, `
	}
	env := func(variables string) string { return `spec: {containers: [{name: a, env: [` + variables + `]}]}` }
	for name, c := range map[string]struct {
		kind, wanted, live, managers string
		want                         []string
	}{
		"a custom quantity": {
			custom, `spec: {limits: {cpu: 1000m}, tag: "1.0"}`, `spec: {limits: {cpu: "1"}, tag: "1"}`, "", []string{"spec.tag"},
		},
		"a custom list by name": {
			custom, `spec: {l: [{name: a, v: 1}, {name: b}]}`, `spec: {l: [{name: b}, {name: a, v: 2}]}`, "",
			[]string{"spec.l", "spec.l[name=a].v"},
		},
		"reordered env": {
			pod, env(`{name: HOST}, {name: URL, value: $(HOST)}`), env(`{name: URL, value: $(HOST)}, {name: HOST}`), "",
			[]string{"spec.containers[name=a].env"},
		},
		"an injected variable between": {
			pod, env(`{name: HOST}, {name: URL, value: $(HOST)}`), env(`{name: HOST}, {name: X}, {name: URL, value: $(HOST)}`), "", nil,
		},
		"an order that changes no expansion": {
			pod, env(`{name: A}, {name: B}`), env(`{name: B}, {name: A}`), "", []string{"spec.containers[name=a].env"},
		},
		"reordered init containers": {
			pod, `spec: {initContainers: [{name: a}, {name: b}]}`, `spec: {initContainers: [{name: b}, {name: a}]}`, "",
			[]string{"spec.initContainers"},
		},
		"a restart": {
			custom, `spec: {a: 1}`, `spec: {a: 1, template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}`,
			owner("edit", "3", `{"f:template": {}}`), nil,
		},
		"a key added as stringData": {
			secret, `data: {a: YQ==}`, `data: {a: YQ==, b: Yg==}`,
			`{manager: rotator, operation: Apply, fieldsV1: {"f:stringData": {"f:b": {}}}}, `, []string{"data.b"},
		},
		"empty and null": {custom, `spec: {a: {}, b: [], c: null, d: "", e: false}`, `spec: {c: 5}`, "", nil},
		"a custom zero":  {custom, `spec: {a: 0}`, `spec: {a: 1}`, "", []string{"spec.a"}},
		"another type":   {custom, `spec: {a: {b: 1}, c: [1]}`, `spec: {a: 1, c: {d: 1}}`, "", []string{"spec.a", "spec.c"}},
		"one port in two protocols": {
			service, `spec: {ports: [{port: 53, name: t}, {port: 53, protocol: UDP, name: u}]}`,
			`spec: {ports: [{port: 53, protocol: UDP, name: x}, {port: 53, protocol: TCP, name: t}]}`, "",
			[]string{"spec.ports[port=53/UDP].name"},
		},
		"a zero that means unset": {
			service, `spec: {clusterIP: "", ports: [{port: 1, nodePort: 0}]}`,
			`spec: {clusterIP: 10.0.0.1, ports: [{port: 1, nodePort: 30000}]}`, "", nil,
		},
		"a field that was dropped": {service, `spec: {misspelt: {a: 1}}`, `spec: {}`, "", nil},
		"wrapped base64":           {secret, `data: {a: "YWJj\nZGVm\n", b: YQ==}`, `data: {a: YWJjZGVm, b: Yg==}`, "", []string{"data.b"}},
		"aggregated rules": {
			role, `aggregationRule: {}, rules: [{verbs: [get]}]`, `aggregationRule: {}, rules: [{verbs: [list]}]`, "", nil,
		},
		"an addition": {custom, `spec: {a: 1}`, `spec: {a: 1, b: 1, c: 1}`, owner("edit", "3", `{"f:b": {}}`), []string{"spec.b"}},

		"a controller's addition":   {custom, `spec: {a: 1}`, `spec: {a: 1, b: 1}`, owner("kube-controller-manager", "3", `{"f:b": {}}`), nil},
		"an adopted object":         {custom, `spec: {a: 1}`, `spec: {a: 1, b: 1}`, owner("kubectl-create", "1", `{"f:b": {}}`), nil},
		"the manager of a bare map": {custom, `spec: {a: 1}`, `spec: {a: 1, b: 1}`, owner("edit", "3", `{".": {}}`), nil},
		"an adopted object that kubectl replace had made": {
			custom, `spec: {a: 1}`, `spec: {a: 1, b: 1}`,
			owner("kubectl-replace", "1", `{"f:b": {}}`) + `{manager: landfall/ns/shop, operation: Apply, time: "2026-01-02T00:00:00Z"}, `, nil,
		},
		"ports of one number that Helm has put together": {
			service, `spec: {ports: [{port: 53}, {port: 80}, {port: 53, protocol: UDP}]}`,
			`spec: {ports: [{port: 53}, {port: 53, protocol: UDP}, {port: 80}]}`, "", nil,
		},
		"the same ports, which Landfall would put back": {
			service, `spec: {ports: [{port: 53}, {port: 80}, {port: 53, protocol: UDP}]}`,
			`spec: {ports: [{port: 53}, {port: 53, protocol: UDP}, {port: 80}]}`,
			`{manager: landfall/ns/shop, operation: Apply, fieldsV1: {"f:spec": {"f:ports": {}}}}, `, []string{"spec.ports"},
		},
		"an addition to a whole map": {
			custom, `spec: {m: {x: 1}}`, `spec: {m: {x: 1, z: 1}}`, owner("edit", "3", `{"f:m": {}}`), []string{"spec.m.z"},
		},
	} {
		var got []string
		live := parse(t, c.kind, `creationTimestamp: "2026-01-01T00:00:00Z", managedFields: [`+c.managers+helm+"]", c.live)
		for _, field := range Compare(parse(t, c.kind, "", c.wanted), live) {
			got = append(got, field.Path)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestCompareMetadataOfACustomResource(t *testing.T) {
	const (
		custom = "apiVersion: example.com/v1, kind: Widget"
		ofHelm = "annotations: {meta.helm.sh/release-name: shop}, "
	)
	managedBy := func(tool string) string { return "labels: {app.kubernetes.io/managed-by: " + tool + "}" }
	const label = `metadata.labels["app.kubernetes.io/managed-by"]`
	for name, c := range map[string]struct {
		wanted, live string
		want         []string
	}{
		"an operator's finalizer comes first": {"finalizers: [a/b]", "finalizers: [c/d, a/b]", nil},
		"the manifest's finalizer is gone":    {"finalizers: [a/b]", "finalizers: [c/d]", []string{"metadata.finalizers[a/b]"}},
		"Helm overrides the chart's label":    {managedBy("chart"), ofHelm + managedBy("Helm"), nil},
		"someone overrides Helm's label":      {managedBy("Helm"), ofHelm + managedBy("me"), []string{label}},
	} {
		var got []string
		for _, field := range Compare(parse(t, custom, c.wanted, "spec: {}"), parse(t, custom, c.live, "spec: {}")) {
			got = append(got, field.Path)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func parse(t *testing.T, kind, metadata, fields string) map[string]any {
	t.Helper()
	objects, err := manifest.Parse("test", []byte("{"+kind+", metadata: {name: x, "+metadata+"}, "+fields+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0].Object
}
