package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// The pod keeps the password that it started with, and the chart has put two more values straight into its spec.
const rotatedChart = `
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: "{{ .Values.db }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {app: "1", url: "db://{{ .Values.apiToken }}", size: "{{ .Release.Revision }}"}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: app}}
spec:
  terminationGracePeriodSeconds: 0
  containers:
  - name: app
    image: lab/app:v1
    envFrom: [{secretRef: {name: db}}]
    env: [{name: TOKEN, value: "{{ .Values.first.apiToken }}"}, {name: PIN, value: "{{ .Values.pin }}"}]
    command: [sh, -c, 'echo "app 1 has $password, $TOKEN and $PIN"; exec sleep 3600']
    readinessProbe: {exec: {command: [sh, -c, 'echo "probe has $password"; exit 1']}, periodSeconds: 1}
`

func TestOneRuleHidesSecretsOnEveryPage(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"helm", "landfall"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.cluster.NeedKubelet(t)
			const former, token, oldToken, pin = "battery-staple-0815", "token-of-today-1", "token-of-the-past-2", "x7q"
			chart := filepath.Dir(f.file("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"))
			agenttest.Check(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
			agenttest.Check(t, os.WriteFile(filepath.Join(chart, "templates", "app.yaml"), []byte(rotatedChart), 0o600))
			deploy := func(db, apiToken string) {
				values := fmt.Sprintf("--set=db=%s,apiToken=%s,first.apiToken=%s,pin=%s", db, apiToken, token, pin)
				if tool == "helm" {
					f.run(sandboxtest.Tool(f, "helm4"), "upgrade", "--install", "--disable-openapi-validation", "shop", chart, values)
				} else {
					f.run(sandboxtest.Binary(f), "apply", "--release", "shop", "--wait=false", "--chart", chart, values)
				}
			}
			deploy(former, oldToken)
			f.kubectl("", "wait", "pod/web", "--for=jsonpath={.status.phase}=Running", "--timeout=2m")
			deploy(password, token)
			f.kubectl("", "create", "secret", "generic", "unrelated", "--from-literal=password=1", "--from-literal=user=app")
			f.kubectl("", "patch", "configmap/conf", "-p", `{"data": {"url": "db://`+oldToken+`/app/1"}}`)

			// The console starts only now, and so has never seen the first password in the cluster.
			s := f.agent(f.cluster.Kubeconfig())
			c := s.signedIn(f.token(f.user("get list watch", "*")))
			pod, conf := "/Pod/"+f.namespace+"/web", "/ConfigMap/"+f.namespace+"/conf"
			proofs := map[string]string{
				s.release("shop") + "/drift":          `"db://[redacted]/app/1"`,
				s.release("shop") + "/history":        `app: "1" - size: "1" + size: "2" url: db://[redacted]`,
				s.release("shop") + "?object=" + conf: `app: "1"`,
			}
			for _, page := range []string{s.release("shop") + "?object=" + pod, "/object?id=" + pod + "&object=" + pod} {
				proofs[page] = "image: lab/app:v1"
				proofs[page+"&tab=logs"] = "app 1 has [redacted], [redacted] and [redacted]"
				proofs[page+"&tab=events"] = "probe has [redacted]"
			}
			for path, proof := range proofs {
				c.awaitWords(path, proof)
				text := c.send(path, nil).text
				for _, value := range []string{former, password, token, oldToken, ": " + pin, "</i>" + pin} {
					if strings.Contains(text, value) {
						t.Errorf("%s shows %s", path, value)
					}
				}
			}
		})
	}
}
