package check

import (
	"fmt"
	"math"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/landfall-dev/landfall/manifest"
)

func parse(t *testing.T, spec Spec) Check {
	t.Helper()
	c, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAURLNamesAService(t *testing.T) {
	for url, want := range map[string]string{
		"http://web":                                   "/web 0 /",
		" HTTP://Web:8080/healthz?deep=1 ":             "/web 8080 /healthz?deep=1",
		"https://web.shop/a b/ü?q=a b#top":             "shop/web 0 /a%20b/%C3%BC?q=a%20b",
		"http://web.shop.svc:81/users/@me/":            "shop/web 81 /users/@me/",
		"http://web.shop.svc.cluster.local./a%2Fb..c/": "shop/web 0 /a%2Fb..c/",
	} {
		c := parse(t, Spec{HTTP: url})
		if got := fmt.Sprintf("%s/%s %d %s", c.Service.Namespace, c.Service.Name, c.port, c.url.RequestURI()); got != want {
			t.Errorf("%q is %q, want %q", url, got, want)
		}
	}
}

func TestABadCheckNamesItsCause(t *testing.T) {
	query := func(low, high *float64) Spec {
		return Spec{Prometheus: "http://p:9090", Query: "up", Min: low, Max: high}
	}
	const counter = `requests_total{pod=~"$pods"}`
	comparison := func(bad, total string) Spec { return Spec{Prometheus: "http://p:9090", Bad: bad, Total: total} }
	for _, test := range []struct {
		spec Spec
		want string
	}{
		{Spec{}, "either http or prometheus"},
		{Spec{HTTP: "http://a", Prometheus: "http://b"}, "either http or prometheus"},
		{Spec{HTTP: "http://a", Max: new(1.0)}, "belong to a prometheus check"},
		{Spec{HTTP: "web/healthz"}, "not the URL of a Service"},
		{Spec{HTTP: "web:8080"}, "not the URL of a Service"},
		{Spec{HTTP: "tcp://web:1"}, "not the URL of a Service"},
		{Spec{HTTP: "http://192.0.2.1/"}, "does not name a Service"},
		{Spec{HTTP: "http://[::1]/"}, "does not name a Service"},
		{Spec{HTTP: "https://shop.example.com/"}, "does not name a Service"},
		{Spec{HTTP: "http://web:0/"}, "between 1 and 65535"},
		{Spec{HTTP: "http://web:70000/"}, "between 1 and 65535"},
		{Spec{HTTP: "http://web/../../secrets"}, "in its path"},
		{Spec{HTTP: "http://web/%2e%2E%2fsecrets"}, "in its path"},
		{Spec{HTTP: "http://me:hunter2@web/"}, "cannot hold a user or a password"},
		{Spec{HTTP: "me:hunter2@web/"}, "cannot hold a user or a password"},
		{Spec{Prometheus: "http://p:9090"}, "needs a query"},
		{Spec{Prometheus: "http://p:9090/?query=up", Query: "up", Max: new(1.0)}, "Prometheus's own path"},
		{query(nil, nil), "needs min, max or both"},
		{query(new(2.0), new(1.0)), "could never pass"},
		{query(nil, new(math.NaN())), "finite"},
		{Spec{HTTP: "http://a", Bad: counter, Total: counter}, "belong to a prometheus check"},
		{Spec{Prometheus: "http://p:9090", Bad: counter, Total: counter, Max: new(1.0)}, "takes no query, min or max"},
		{comparison(counter, ""), "needs both bad and total"},
		{comparison(counter, "requests_total"), "must each name $pods"},
		{comparison("rate("+counter+"[1m])", counter), "counters as they are"},
	} {
		if _, err := Parse(test.spec); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v, want %q", test.spec, err, test.want)
		}
	}
}

func TestABareNameIsTheRunsOwnService(t *testing.T) {
	service := func(namespace string) manifest.ID {
		return manifest.ID{Kind: "Service", Namespace: namespace, Name: "web"}
	}
	for _, test := range []struct {
		url     string
		objects []manifest.ID
		want    string
	}{
		{"http://web", nil, "default"},
		{"http://web", []manifest.ID{{Group: "serving.knative.dev", Kind: "Service", Namespace: "shop", Name: "web"}}, "default"},
		{"http://web", []manifest.ID{service("shop")}, "shop"},
		{"http://web", []manifest.ID{service("shop"), service("default")}, "default"},
		{"http://web.other", []manifest.ID{service("shop")}, "other"},
	} {
		if got := parse(t, Spec{HTTP: test.url}).Among(test.objects, "default").Service; got != service(test.want) {
			t.Errorf("%s among %v is %v, want namespace %s", test.url, test.objects, got, test.want)
		}
	}
}

func TestEndpoints(t *testing.T) {
	pod := func(name, app string, port int32, ready corev1.ConditionStatus) *corev1.Pod {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}}}
		p.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{Name: name[:1], ContainerPort: port}}}}
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
		return p
	}
	leaving := pod("a-leaving", "web", 1, corev1.ConditionTrue)
	leaving.DeletionTimestamp = new(metav1.Now())
	pods := []*corev1.Pod{
		pod("a1", "web", 1001, corev1.ConditionTrue), pod("a2", "web", 1002, corev1.ConditionTrue), pod("b", "web", 2000, corev1.ConditionTrue),
		pod("a-unready", "web", 1, corev1.ConditionFalse), pod("a-other", "db", 1, corev1.ConditionTrue), leaving,
	}
	named := corev1.ServicePort{Port: 80, TargetPort: intstr.FromString("a")}
	numbered := corev1.ServicePort{Port: 81, TargetPort: intstr.FromInt32(9)}
	plain, udp := corev1.ServicePort{Port: 82}, corev1.ServicePort{Port: 80, Protocol: corev1.ProtocolUDP}
	for _, test := range []struct {
		url   string
		ports []corev1.ServicePort
		want  string
	}{
		{"http://web", []corev1.ServicePort{numbered, named}, "a1:1001 a2:1002"},
		{"http://web:81", []corev1.ServicePort{numbered, named}, "a1:9 a2:9 b:9"},
		{"http://web", []corev1.ServicePort{udp, plain}, "a1:82 a2:82 b:82"},
		{"http://web:9", []corev1.ServicePort{numbered}, "service/web has no port 9; it has 81"},
		{"https://web", []corev1.ServicePort{numbered, named}, "service/web has no port 443; it has 81, 80"},
		{"http://web", []corev1.ServicePort{udp}, "service/web has no TCP port"},
	} {
		service := &corev1.ServiceSpec{Selector: map[string]string{"app": "web"}, Ports: test.ports}
		endpoints, err := parse(t, Spec{HTTP: test.url}).Endpoints(service, pods)
		var got []string
		for _, endpoint := range endpoints {
			got = append(got, fmt.Sprint(endpoint.Pod.Name, ":", endpoint.Port))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s with %v: %q, want %q", test.url, test.ports, got, test.want)
		}
	}
}

func TestParseFile(t *testing.T) {
	const good = "\uFEFFchecks:\r\n- http: http://web/healthz\r\n- prometheus: http://p:9090\r\n  query: up\r\n  min: 0\r\n  max: \"1e3\"\r\n"
	specs, err := ParseFile("c.yaml", []byte(good))
	if err != nil || len(specs) != 2 || specs[0].HTTP != "http://web/healthz" || *specs[1].Min != 0 || *specs[1].Max != 1000 {
		t.Errorf("got %+v, %v", specs, err)
	}
	for content, want := range map[string]string{
		"":                                 "the file has no checks",
		"- http: http://web":               "c.yaml:1: this is not a file of checks",
		"checks:\n- htp: http://web":       `c.yaml:2: unknown key "htp"; did you mean "http"?`,
		"checks:\n- http://web":            "c.yaml:2: a check must be a map",
		"checks:\n\n- http: ftp://web":     "c.yaml:3: \"ftp://web\" is not the URL of a Service",
		"checks:\n- query: a\n  max:":      "c.yaml:3: max must be a plain number",
		"checks:\n\t- http: http://web":    "not with tabs",
		"checks:\n- http:\u00a0http://web": "no-break space",
		"```yaml\nchecks: []\n```":         "Markdown code fence",
		"checks:\n- query: a\n  max: 5%":   "c.yaml:3: max must be a plain number",
	} {
		if _, err := ParseFile("c.yaml", []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", content, err, want)
		}
	}
}
