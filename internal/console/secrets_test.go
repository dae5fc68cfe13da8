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

func TestAnotherSecretsValueIsHiddenInDiffsAndRefusals(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const phrase, word, token = "Correct7 horse9 battery8 staple6 Zebra5", "swordfishes", "Tok3nOfExt99"
	f.kubectl("", "create", "secret", "generic", "ext", "--from-literal=a="+phrase, "--from-literal=b="+word, "--from-literal=c="+token)
	// YAML folds the phrase between a line that changes and one that does not, and the file's line looks like a field of the object.
	for version := range 2 {
		file := strings.Repeat("padding: line\n", 20) + fmt.Sprintf("accountName: %s\nversion: %d\n", word, version)
		command := fmt.Sprintf("run --v%d --with-a-fairly-long-option-name=some-value --passphrase %s --end", version, phrase)
		f.apply("shop", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {file: %q, run: %q}}", file, command))
	}
	refused := func(name string) string {
		invalid := "imagePullPolicy: " + token + "\n        envFrom:"
		return strings.NewReplacer("name: web", "name: "+name, "name: db", "name: "+name, "envFrom:", invalid).Replace(app("v1", 0))
	}
	chart := agenttest.WriteChart(t, refused("by-helm"))
	install := []string{"install", "--disable-openapi-validation", "by-helm", chart, "-n", f.namespace, "--kubeconfig", f.cluster.Kubeconfig()}
	if agenttest.Start(t, nil, sandboxtest.Tool(t, "helm4"), install...).ExitCode(t) == 0 {
		t.Fatal("Helm installed an invalid pull policy")
	}
	s := f.agent(f.cluster.Kubeconfig())
	bearer := f.token(f.user("*", "*"))
	job := s.submit(bearer, map[string]any{
		"type": "apply", "namespace": f.namespace, "release": "own", "preflight": false,
		"manifests": []map[string]string{{"content": refused("own")}},
	})

	c := s.signedIn(bearer)
	c.await(job, "Took ")
	const hidden = `Unsupported value: "[redacted]"`
	rollback := "/actions/rollback?release=shop&namespace=" + f.namespace
	for path, proof := range map[string]string{
		s.release("shop") + "/history": "--passphrase [redacted]", rollback: "accountName: [redacted]",
		s.release("by-helm"): hidden, s.release("by-helm") + "/history": hidden, s.release("own") + "/run": hidden, job: hidden,
	} {
		page := c.await(path, proof)
		for _, value := range append(strings.Fields(phrase), word, token) {
			if strings.Contains(page, value) {
				t.Errorf("%s shows %s", path, value)
			}
		}
	}
}
