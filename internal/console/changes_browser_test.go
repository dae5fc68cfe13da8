package console

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// words returns what a page says, without its markup.
func words(page string) string {
	return strings.Join(strings.Fields(htmlTag.ReplaceAllString(page, "")), " ")
}

func (c *client) awaitWords(path, text string) (said string) {
	c.Helper()
	defer func() {
		if !strings.Contains(said, text) {
			c.Log(said)
		}
	}()
	sandboxtest.Eventually(c, text+" on "+path, func() bool {
		said = words(c.send(path, nil).text)
		return strings.Contains(said, text)
	})
	return said
}

// configFiles has a long file and a long line, whose last settings are a password and the mode.
func configFiles(mode string) string {
	var file, line strings.Builder
	for i := range 400 {
		fmt.Fprintf(&file, `setting%d = on\n`, i)
		fmt.Fprintf(&line, `"key%d":1,`, i)
	}
	// The password stands where the excerpt of the line begins.
	return fmt.Sprintf(`
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pages}
data:
  app.conf: "%smode = %s\n"
  app.json: '{%s"login":"%s","filler":"0123456789","mode":"%[2]s"}'
`, &file, mode, &line, password)
}

func TestChangesAndDriftShowWhatChangedAndWho(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	config := f.file("feed.yaml", fmt.Sprintf(
		"watches: [{name: a, kind: cm, namespaces: [%s]}, {name: b, kind: deploy, namespaces: [%[1]s]}]", f.namespace))
	s := f.agent(f.cluster.Kubeconfig(), "--config", config)
	account := f.user("*", "*")
	token := f.token(account)
	c := s.signedIn(token)
	f.apply("shop", app("v1", 0)+configFiles("first"))
	c.awaitWords("/changes?kind=cm", "configmap/pages")
	c.awaitWords("/changes?kind=deploy", "deployment/web")
	f.apply("shop", app("v1", 0)+configFiles("second"))
	id := "?id=apps/Deployment/" + f.namespace + "/web"
	c.wantStatus(c.send("/actions/restart"+id, c.formOf("/actions/restart"+id)), http.StatusSeeOther)
	c.awaitWords("/changes?name=deploy/web", account+" with landfall-edit")
	c.awaitWords(s.release("shop")+"/drift", "No drift")
	f.run(sandboxtest.Binary(f), "restart", "deployment/web", "--wait=false")
	c.awaitWords("/changes?name=deploy/web", "by landfall-edit")
	f.kubectl(configFiles("third"), "patch", "configmap/pages", "--patch-file=/dev/stdin", "--field-manager=dashboard")
	f.kubectl("", "delete", "service/web")

	b := s.newTab(startBrowser(t))
	b.open("/changes")
	b.signIn(token)
	b.awaitLive()
	b.typeInto("#kind", "ConfigMap/Pages")
	b.await(`!$("#timeline").textContent.includes("deployment/web")`)
	b.awaitText("#timeline li .author", "by dashboard")
	b.awaitText("#timeline li:nth-child(2) .author", "by admin with landfall/"+f.namespace+"/shop")
	for path, modes := range map[string][2]string{
		"/changes?kind=cm": {"second", "third"}, s.release("shop") + "/drift": {"second", "third"},
		s.release("shop") + "/history": {"first", "second"},
	} {
		b.open(path)
		for i, class := range []string{"removed", "added"} {
			for _, text := range []string{"mode = " + modes[i], `"mode":"` + modes[i]} {
				b.await(fmt.Sprintf(`[...document.querySelectorAll(".lines .%s")].some((line) => line.textContent.includes(%q))`, class, text))
			}
		}
		b.want(fmt.Sprintf(`/setting200|key200|%s/.test(document.body.textContent)`, password[len(password)-8:]), "false")
	}
	c.awaitWords(s.release("shop")+"/drift", "service/webthe whole object presentmissing")

	for _, query := range []string{"kind=CM", "kind=configmaps", "kind=cm/pages", "name=configmap/pages", "kind=cm&name=ConfigMap/PAG"} {
		if said := c.awaitWords("/changes?"+query, "configmap/pages in"); strings.Contains(said, "deployment/web") {
			t.Errorf("%s: the filter left the Deployment in", query)
		}
	}
	limited := s.signedIn(f.token(f.user("list", "configmaps")))
	for query, want := range map[string]string{
		"kind=svc":                              "Service objects are not watched",
		"kind=nosuch":                           "The cluster has no kind “nosuch”",
		"kind=no&namespace=default":             "Node objects are in no namespace",
		"kind=cm&name=deploy/web":               "The filter names two kinds",
		"kind=deploy":                           "You may not list deployments where they are watched",
		"namespace=default":                     "You may not list the watched kinds in namespace default",
		"name=nothing&namespace=" + f.namespace: "New ones to ConfigMap objects show here as they happen.",
	} {
		said := limited.awaitWords("/changes?"+query, want)
		if strings.Contains(said, "show here") != strings.Contains(want, "show here") {
			t.Errorf("%s: the page promises changes that cannot come: %s", query, said)
		}
	}
	// The name of who deployed is in the release's record, which this user may not read.
	if said := limited.awaitWords("/changes?kind=cm", "by landfall/"); strings.Contains(said, "admin with") {
		t.Errorf("a user who may not read the record is told who deployed: %s", said)
	}

	local := f.serve(f.cluster.Kubeconfig(), "ui")
	link := sandboxtest.Must(url.Parse(local.url))(t)
	own := local.newClient()
	own.send(link.RequestURI(), nil)
	own.awaitWords("/changes?namespace=default", "Namespace default is not watchedNo such changes are recorded. Start landfall ui -n default.")
	own.awaitWords("/changes?kind=rs", "Follow this one with landfall watch replicasets.")
}
