package health

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/manifest"
)

func summarize(status Status) string {
	parts := []string{string(status.State)}
	for _, problem := range status.Problems() {
		parts = append(parts, string(problem.Severity)+": "+problem.Message)
	}
	return strings.Join(parts, "; ")
}

func TestAServiceIsComparedWithItsPods(t *testing.T) {
	const (
		http    = `spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}`
		bare    = `spec: {containers: [{}]}`
		leaving = `metadata: {deletionTimestamp: T-1}, `
		noPort  = "failed; error: none of its pods has its targetPort "
	)
	to := func(ports string) string { return "selector: {app: web}, ports: [" + ports + "]" }
	for _, test := range []struct {
		name, spec string
		pods       []string
		want       string
	}{
		{"a name", to("{targetPort: http}"), []string{http}, "healthy"},
		{"a number", to("{targetPort: 8080}, {port: 8080}"), []string{http}, "healthy"},
		{"some pods have it", to("{targetPort: http}"), []string{bare, http}, "healthy"},
		{"a typo", to("{targetPort: htpp}"), []string{http, http}, noPort + `"htpp": they have "http" (8080)`},
		{"another protocol", to("{targetPort: http, protocol: UDP}"), []string{http}, noPort + `"http"/UDP: they have "http" (8080)`},
		{"two typos", to("{targetPort: a}, {targetPort: b}"), []string{bare},
			noPort + `"a": they declare no port; error: none of its pods has its targetPort "b": they declare no port`},
		{"a sidecar", to("{targetPort: http}"), []string{`spec: {initContainers: [{restartPolicy: Always, ports: [{name: http}]}]}`}, "healthy"},
		{"an init container", to("{targetPort: http}"), []string{`spec: {initContainers: [{ports: [{name: http}]}]}`},
			noPort + `"http": they declare no port`},
		{"only a terminating pod lacks it", to("{targetPort: http}"), []string{leaving + bare}, "healthy"},
		{"only a terminating pod has it", to("{targetPort: http}"), []string{leaving + http, bare}, noPort + `"http": they declare no port`},
		{"an undeclared number", to("{port: 80}"), []string{http},
			`healthy; warning: none of its pods declares its targetPort 80: they have "http" (8080)`},
		{"no pods", to("{targetPort: http}"), []string{bare + ", status: {phase: Succeeded}"}, "healthy; warning: it selects no pod (app=web)"},
		{"headless without ports", "clusterIP: None, selector: {app: web}", []string{bare}, "healthy"},
		{"no selector", "ports: [{targetPort: http}]", nil, "healthy"},
		{"ExternalName", "type: ExternalName, " + to("{targetPort: http}"), []string{bare}, "healthy"},
	} {
		s := Snapshot{Object: parse(t, "{apiVersion: v1, kind: Service, spec: {"+test.spec+"}}")}
		if got := summarize(Judge(s)); got != "healthy" {
			t.Errorf("%s, with the pods unknown: got %s", test.name, got)
		}
		s.Routing = &Routing{}
		for _, text := range test.pods {
			s.Routing.Pods = append(s.Routing.Pods, must[corev1.Pod](t, parse(t, "{kind: Pod, "+text+"}")))
		}
		if got := summarize(Judge(s)); got != test.want {
			t.Errorf("%s:\ngot  %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestBackendsThatDoNotExistAreWarnings(t *testing.T) {
	service := func(namespace, name string) manifest.ID {
		return manifest.ID{Kind: "Service", Namespace: namespace, Name: name}
	}
	backends := map[manifest.ID]*corev1.ServiceSpec{
		service("home", "web"):   {Ports: []corev1.ServicePort{{Name: "http", Port: 80}}},
		service("home", "alias"): {Type: corev1.ServiceTypeExternalName},
		service("home", "gone"):  nil,
		service("far", "web"):    nil,
	}
	ingress := func(name, port string) string {
		backend := fmt.Sprintf("{service: {name: %s, port: {%s}}}", name, port)
		return `apiVersion: networking.k8s.io/v1, kind: Ingress,
  spec: {rules: [{host: a}, {http: {paths: [{backend: ` + backend + `}, {backend: ` + backend + `}]}}]}`
	}
	route := func(kind, references string) string {
		return "apiVersion: gateway.networking.k8s.io/v1, kind: " + kind + ", spec: {rules: [{backendRefs: [" + references + "]}]}"
	}
	for text, want := range map[string]string{
		ingress("web", "number: 80"):            "",
		ingress("web", "name: http"):            "",
		ingress("alias", "number: 443"):         "",
		ingress("unreadable", "number: 80"):     "",
		ingress("gone", "name: use-annotation"): "",
		ingress("gone", "number: 80"):           "it routes to service/gone, which does not exist",
		ingress("web", "name: https"):           `it routes to port "https" of service/web, which does not exist: the Service has "http" (80)`,
		route("HTTPRoute", "{name: web, port: 80}, {group: example.com, kind: Bucket, name: gone}"): "",
		route("GRPCRoute", "{name: web, port: 81}"): "it routes to port 81 of service/web, which does not exist: " +
			`the Service has "http" (80)`,
		route("TCPRoute", "{name: gone}, {name: web, namespace: far}"): "it routes to service/gone, which does not exist; " +
			"it routes to service/web in namespace far, which does not exist",
	} {
		s := Snapshot{Object: parse(t, "{metadata: {namespace: home}, "+text+"}"), Routing: &Routing{Backends: backends}}
		var got []string
		for _, finding := range Judge(s).Findings {
			if finding.Severity == SeverityWarning {
				got = append(got, finding.Message)
			}
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s:\ngot  %q\nwant %s", text, got, want)
		}
	}
}
