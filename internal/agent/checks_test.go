package agent_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestChecksGoThroughTheAgentAsTheCaller(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	cluster.NeedKubelet(t)
	namespace := cluster.Namespace(t)
	token := agenttest.NewAccount(t, cluster, namespace).Token
	a := api{t, agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir()).URL, token}
	app := writeFile(t, "web.yaml", `
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  containers:
    - {name: app, image: "lab/web:v1", env: [{name: ERROR_RATE, value: "1"}], readinessProbe: {httpGet: {path: /ready, port: 8080}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
`)
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"apply", "-f", app, "--check=http://web/ready", "--bake=1s"}, 0, "baking for 1s, with 1 check"},
		{[]string{"set", "image", "pod/web", "lab/web:v1", "--check=http://web/healthz"}, 1, "answered 500"},
		{[]string{"apply", "-f", app, "--check=http://kube-dns.kube-system:53/"}, 4, "needs the right to get pods/proxy"},
	} {
		got := landfall(t, []string{"LANDFALL_TOKEN=" + token}, append(test.args, "--agent", a.url, "-n", namespace, "--settle=0")...)
		if got.Code != test.code || !strings.Contains(got.Stdout+got.Stderr, test.want) {
			t.Errorf("%s: %+v, want exit %d and %q", test.args, got, test.code, test.want)
		}
	}

	spec := applying(namespace, "shop", agenttest.ConfigMap("conf", 1))
	spec.Checks = []rollout.Check{{HTTP: "http://127.0.0.1:1/"}}
	if code, answer := a.call("POST", "/api/v1/jobs", spec); code/100 != 4 || !strings.Contains(answer, "does not name a Service") {
		t.Errorf("a check of an address got %d: %s", code, answer)
	}
}
