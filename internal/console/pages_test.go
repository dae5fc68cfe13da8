package console

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestOnlyAFinishedRevisionIsOfferedForARollback(t *testing.T) {
	for status, want := range map[string]bool{
		"healthy": true, "applied": true, "failed": true, "timeout": true,
		"pending": false, "interrupted": false, "removed": false, "unreadable": false,
	} {
		if got := canReturnTo(graph.HistoryEntry{Revision: graph.Revision{Status: status}, Objects: 1}); got != want {
			t.Errorf("%s: got %v", status, got)
		}
	}
}

func TestReleasesAreWorstFirstAndSearchable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.helmInstall("alpha", "{apiVersion: v1, kind: ConfigMap, metadata: {name: alpha}}")
	f.apply("omega", app("v1", 0))
	f.kubectl("", "delete", "deployment/web")
	c := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("get list watch", "*")))

	all := c.await("/", "1 failed")
	if omega, alpha := strings.Index(all, ">omega<"), strings.Index(all, ">alpha<"); omega < 0 || alpha < omega {
		t.Errorf("the failed release is not first:\n%s", all)
	}
	if found := c.await("/?q=HELM+alp", ">alpha<"); strings.Contains(found, ">omega<") {
		t.Error("the search left omega in")
	}
	c.await("/?q=nothing", "No release matches")
	elsewhere := c.send("/?namespace=default", nil).text
	if strings.Contains(elsewhere, ">alpha<") || strings.Contains(elsewhere, "No releases") {
		t.Errorf("a namespace that may not be read is shown as if it could be:\n%s", elsewhere)
	}
}

func TestAJobShowsItsProgressAndCanBeStopped(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.kubectl(strings.Replace(app("v1", 0), "terminationGracePeriodSeconds: 0", "nodeSelector: {place: nowhere}", 1), "apply", "-f", "-")
	c := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("*", "*")))
	scale := "/actions/scale?id=apps/Deployment/" + f.namespace + "/web"
	form := c.formOf(scale)
	form.Set("replicas", "1")
	job := c.wantStatus(c.send(scale, form), http.StatusSeeOther).Header.Get("Location")

	await := c.stream(job)
	await("deployment/web progressing")
	c.wantStatus(c.send(job+"/cancel", form), http.StatusSeeOther)
	await("cancelled")

	form = c.formOf(scale)
	form.Set("replicas", "0")
	job = c.wantStatus(c.send(scale, form), http.StatusSeeOther).Header.Get("Location")
	c.await("/jobs", "succeeded")
	if first := c.send(job, nil).text; !strings.Contains(first, "deployment/web configured") {
		t.Errorf("the first drawing of an ended job lacks its progress:\n%s", first)
	}
}

func TestPagesSayWhoDeployedWhat(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.cluster.NeedKubelet(t)
	chart := filepath.Dir(f.file("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"))
	agenttest.Check(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	agenttest.Check(t, os.WriteFile(filepath.Join(chart, "templates", "app.yaml"), []byte(`
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {url: "db://{{ .Values.password }}", size: "{{ .Values.size }}"}
---
apiVersion: v1
kind: Pod
metadata: {name: "web-{{ .Values.size }}"}
spec:
  restartPolicy: Never
  containers: [{name: app, image: "lab/app:v1", command: [sh, -c, "echo not {{ .Values.password }}; exit {{ sub .Values.size 1 }}"]}]
  readinessGates: [{conditionType: example.com/never}]
`), 0o600))
	apply := []string{"apply", "--release", "shop", "--chart", chart, "--set", "password=" + password, "--message", markup, "--commit", markup}
	f.run(sandboxtest.Binary(t), append(apply, "--set", "size=1", "--wait=false")...)
	failing := append(apply, "--set", "size=2", "-n", f.namespace, "--kubeconfig", f.cluster.Kubeconfig())
	if output, err := exec.CommandContext(t.Context(), sandboxtest.Binary(t), failing...).CombinedOutput(); err == nil {
		t.Fatalf("a pod that fails became healthy:\n%s", output)
	}
	f.run(sandboxtest.Binary(t), "rollback", "shop", "--wait=false", "--message", markup)

	c := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("get list watch", "*")))
	page := "/releases/" + f.namespace + "/shop"
	for path, proofs := range map[string][]string{
		"/": {", rolled back<small>pod/web-2"},
		page: {
			"and was rolled back to revision 1: pod/web-2", "Revision 3 was applied without waiting", "lab/app:v1", `Commit</dt><dd title="<img`,
		},
		page + "?object=/ConfigMap/" + f.namespace + "/conf": {"db://[redacted]"},
		page + "/history": {"apply: <img", "not [redacted]\n</code></pre></details>", "<code>size</code> changed", "db://[redacted]"},
	} {
		for _, proof := range proofs {
			c.await(path, proof)
		}
		response := c.begin(path, nil)
		source := string(sandboxtest.Must(io.ReadAll(response.Body))(t))
		agenttest.Check(t, response.Body.Close())
		if strings.Contains(source, password) || strings.Contains(source, "<img src=x") {
			t.Errorf("%s shows a value, or a user's markup:\n%s", path, source)
		}
	}
}

func TestAReleaseThatIsMadeAgainHasItsOwnHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	deploy := func(values ...string) {
		for _, value := range values {
			f.apply("shop", agenttest.ConfigMap("conf", value))
		}
	}
	deploy("old-first", "old-second")
	c := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("get list watch", "*")))
	history := c.release("shop") + "/history"
	c.await(history, "old-second")
	f.run(sandboxtest.Binary(t), "delete", "--release", "shop")
	deploy("new-first", "new-second")
	if page := c.await(history, "new-second"); strings.Contains(page, "old-") {
		t.Errorf("the deleted release's diff is shown:\n%s", page)
	}
}
