package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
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
