package sandboxtest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// startWeb runs the test app as the pod "web" behind the Service "web", and waits until it is ready.
func startWeb(t *testing.T, c *Cluster, namespace, env string) {
	t.Helper()
	c.Kubectl(t, `
{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}, annotations: {prometheus.io/scrape: "true"}},
  spec: {containers: [{name: web, image: "lab/web:v2", env: [`+env+`], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: empty}, spec: {selector: {app: none}, ports: [{port: 80}]}}`,
		"create", "-n", namespace, "-f", "-")
	Eventually(t, "the pod to be ready", func() bool {
		pod := Must(c.Client().CoreV1().Pods(namespace).Get(t.Context(), "web", metav1.GetOptions{}))(t)
		return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready
	})
}

func TestServicesRouteByName(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	client, namespace := createPod(t, c, "lab/app:v1"), c.Namespace(t)
	startWeb(t, c, namespace, "")
	outcome(t, c, client)
	for _, row := range []struct{ what, namespace, pod, command, want string }{
		{"another namespace's Service", client.Namespace, "app", "wget -qO- web." + namespace, "v2 web"},
		// The bare name would be the pod's own host name.
		{"a pod's own Service", namespace, "web", "wget -qO- web." + namespace, "v2 web"},
		{"a Service without endpoints", namespace, "web", "wget -qO- empty", "Connection refused"},
		{"the API server", namespace, "web", "wget -qO- kubernetes.default:443", "400 Bad Request"},
		{"a name outside the cluster", namespace, "web", "nslookup -type=a outside.invalid.", "NXDOMAIN"},
	} {
		// kube-proxy and CoreDNS learn of a change a moment after the API server has it.
		var last string
		Eventually(t, "the answer of "+row.what, func() bool {
			got := c.Kubectl(t, "", "exec", "-n", row.namespace, row.pod, "--", "sh", "-c", "timeout 5 "+row.command+" 2>&1; true")
			if got != last {
				t.Logf("%s: %s", row.command, got)
				last = got
			}
			return strings.Contains(got, row.want)
		})
	}
}

func TestAWebhookBehindAServiceAnswers(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	namespace := c.Namespace(t)
	chain, key, err := cert.GenerateSelfSignedCertKey("web."+namespace+".svc", nil, nil)
	check(t, err)
	startWeb(t, c, namespace, fmt.Sprintf("{name: TLS_CERT, value: %q}, {name: TLS_KEY, value: %q}", chain, key))
	c.Kubectl(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s},
  webhooks: [{name: web.example.com, sideEffects: None, admissionReviewVersions: [v1],
    clientConfig: {caBundle: %[2]s, service: {namespace: %[1]s, name: web, port: 80, path: /admit}},
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}]}`,
		namespace, base64.StdEncoding.EncodeToString(chain)), "create", "-f", "-")
	t.Cleanup(func() { c.Kubectl(t, "", "delete", "validatingwebhookconfiguration", namespace) })

	create := func(annotations map[string]string) error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "conf-", Annotations: annotations}}
		_, err := c.Client().CoreV1().ConfigMaps(namespace).Create(t.Context(), object, metav1.CreateOptions{})
		return err
	}
	Eventually(t, "the webhook to refuse", func() bool {
		err := create(map[string]string{"refuse": "not today"})
		return err != nil && strings.Contains(err.Error(), "denied the request: not today")
	})
	if err := create(nil); err != nil {
		t.Errorf("the webhook should allow this: %v", err)
	}
}

func TestPrometheusSeesTheErrorRate(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	var callers sync.WaitGroup
	defer callers.Wait()
	callers.Go(func() {
		if err := c.cluster.StartPrometheus(t.Context()); err != nil {
			t.Errorf("a second caller at the same time: %v", err)
		}
	})
	namespace := c.Namespace(t)
	c.Prometheus(t)
	startWeb(t, c, namespace, `{name: ERROR_RATE, value: "0.2"}`)
	for range 10 {
		_, _ = c.Client().CoreV1().Pods(namespace).ProxyGet("http", "web", "8080", "/", nil).DoRaw(t.Context())
	}
	c.SetWeb(t, namespace, "web", "QUEUE_DEPTH=7")
	own := fmt.Sprintf(`namespace=%q, pod="web"`, namespace)
	Eventually(t, "Prometheus to see the last change", func() bool { return slices.Equal(c.Query(t, "queue_depth{"+own+"}"), []float64{7}) })
	got := c.Query(t, fmt.Sprintf(`sum(http_requests_total{%s, code="500"}) / sum(http_requests_total{%[1]s})`, own))
	if !slices.Equal(got, []float64{0.2}) {
		t.Errorf("the error rate is %v, want 0.2", got)
	}
}

func TestTheTestAppEndsAsTold(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	pod := createPod(t, c, "lab/web:v1", func(spec *corev1.PodSpec) {
		spec.RestartPolicy = corev1.RestartPolicyNever
		// The shell waits for the server to listen, since a signal before that would find no handler.
		const script = `web & until wget -qO- 127.0.0.1:8080/ready 2>/dev/null; do sleep 0.1; done; kill $!; wait $!; echo "terminated: $?"
CRASH_AFTER=0 web 2>&1; echo "crashed: $?"`
		spec.Containers[0].Command = []string{"sh", "-c", script}
	})
	var log string
	Eventually(t, "the script to end", func() bool {
		text, _ := c.Client().CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(t.Context())
		log = string(text)
		return strings.Contains(log, "crashed:")
	})
	for _, want := range []string{"terminated: 0\n", "FATAL: told to crash\ncrashed: 1\n"} {
		if !strings.Contains(log, want) {
			t.Errorf("no %q in:\n%s", want, log)
		}
	}
}
