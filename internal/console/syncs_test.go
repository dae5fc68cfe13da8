package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/console/diagram"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const syncedProject = "releases: {web: {files: [web.yaml]}}\nenvironments: {staging: {branch: main}}\n"

func webSettings(mode string) map[string]string {
	return map[string]string{"web.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {mode: %s}}", mode)}
}

// startSource serves a repository that needs a password, and returns its first commit.
func startSource(t *testing.T, project string) (*gitserver.Server, string) {
	source := gitserver.Start(t, gitserver.Options{Username: "bot", Password: password})
	files := webSettings("one")
	files["landfall.yaml"] = project
	return source, source.Commit(files)
}

func withLogin(source *gitserver.Server) string {
	return strings.Replace(source.URL, "://", "://bot:"+password+"@", 1)
}

func (f *fixture) syncedRow(release string) string {
	return "#" + diagram.Anchor(graph.Ref{Namespace: f.namespace, Name: release, Tool: graph.Landfall})
}

func (f *fixture) awaitMode(want string) {
	f.Helper()
	sandboxtest.Eventually(f, "the mode "+want, func() bool {
		return f.kubectl("", "get", "configmap/web", "--ignore-not-found", "-o", "jsonpath={.data.mode}") == want
	})
}

func TestDeliveryInABrowser(t *testing.T) {
	t.Parallel()
	sandboxtest.Shared(t)
	inOneBrowser(t, map[string]func(*fixture, context.Context){"syncs": operateASync, "environments": followAPromotion})
}

func operateASync(f *fixture, browser context.Context) {
	source, first := startSource(f.T, syncedProject)
	account := f.user("*", "*")
	config := f.file("config.yaml", fmt.Sprintf(`syncs:
- {name: shop, url: %[1]q, interval: 1h, serviceAccount: %[2]s/%[3]s, auth: {username: bot, password: %[4]s}}
- {name: barred, url: %[1]q, serviceAccount: %[2]s/nobody}
`, source.URL, f.namespace, account, password))
	b := f.agent(f.cluster.Kubeconfig(), "--config", config).newTab(browser)
	b.open("/")
	b.signIn(f.token(account))
	b.press(`.top a[href="/syncs"]`)
	sync, row := "#"+diagram.Anchor(f.namespace, "shop"), f.syncedRow("web")
	b.awaitText(row, first[:7])
	for _, fact := range []string{source.URL, "ref main", "environment staging", "newest commit " + first[:7], "looked", "run by"} {
		b.awaitText(sync+" .facts", fact)
	}
	b.awaitText("#"+diagram.Anchor(f.namespace, "barred"), "This agent cannot start it")
	b.want(`$('.top a[href="/environments"]')`, "null")

	f.kubectl("", "patch", "configmap/web", "-p", `{"data": {"mode": "edited"}}`)
	b.awaitText(row, "configmap/web data.mode changed by kubectl-patch; repaired")

	b.press(row + "-suspend")
	b.typeInto("#reason", markup+"\r")
	b.awaitText("#receipt", "web is suspended")
	b.wantInert(row)
	b.awaitText(row, "Suspended by "+f.namespace+":"+account)

	// The next poll is an hour away, so only the button can bring this commit.
	second := source.Commit(webSettings("two"))
	b.press(sync + "-poll")
	b.awaitText("#receipt", "Sync shop was asked to look")
	b.awaitText(sync+" .facts", second[:7])
	f.awaitMode("one")

	b.press(row + "-resume")
	b.awaitText("#effect", "Its sync returns it to the source")
	b.press("#confirm")
	b.awaitText("#receipt", "web is resumed")
	f.awaitMode("two")

	broken := source.Commit(webSettings("[not, text]"))
	b.press(sync + "-poll")
	b.awaitText(row, "Commit "+broken[:7]+" is held")
	b.awaitText(sync+" .facts", broken[:7])
	b.press(row + " .lead a")
	b.awaitText("h1", "web")
}

func TestASyncThatRunsElsewhere(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	source, _ := startSource(t, syncedProject)
	home := &fixture{t, f.cluster, f.cluster.Namespace(t)}
	agent := home.agent(f.cluster.Kubeconfig())
	operator := agent.signedIn(f.token(f.user("*", "*")))
	operator.await("/syncs?namespace="+f.namespace, "landfall sync https://")

	process := agenttest.Start(t, nil, sandboxtest.Binary(t),
		"sync", withLogin(source), "--name", "shop", "--interval", "1h", "-n", f.namespace, "--kubeconfig", f.cluster.Kubeconfig())
	process.Await(t, "is synced")
	page := "/syncs?namespace=" + f.namespace
	if text := operator.await(page, "looked"); strings.Contains(text, password) || !strings.Contains(text, source.URL) {
		t.Errorf("want the source without its password:\n%s", text)
	}
	poll, release := "/syncs/"+f.namespace+"/shop/poll", "/releases/"+f.namespace+"/web"
	suspend, resume := release+"/suspend?namespace="+f.namespace, release+"/resume"

	// A reader is offered nothing, and the cluster refuses a form that is sent all the same.
	reader := agent.signedIn(f.token(f.user("get list", "secrets")))
	text := reader.await(page, "not known to be running")
	if strings.Contains(text, "Sync now") || strings.Contains(text, "Suspend") {
		t.Errorf("a reader is offered an action:\n%s", text)
	}
	reader.wantStatus(reader.send(suspend, nil), http.StatusForbidden)
	reader.wantStatus(reader.send(suspend, reader.formOf(page)), http.StatusForbidden)
	reader.wantStatus(reader.send(poll, reader.formOf(page)), http.StatusForbidden)
	reader.wantStatus(reader.send("/syncs?namespace="+home.namespace, nil), http.StatusForbidden)

	form := operator.formOf(page)
	operator.wantStatus(operator.send(suspend, url.Values{"reason": {"no token"}}), http.StatusForbidden)
	operator.wantStatus(operator.send("/syncs/"+f.namespace+"/absent/poll", form), http.StatusNotFound)
	operator.wantStatus(operator.send(resume, form), http.StatusUnprocessableEntity)

	// What was confirmed for one suspension does not lift another.
	form.Set("reason", "first")
	done := operator.wantStatus(operator.send(suspend, form), http.StatusSeeOther).Header.Get("Location")
	if text := operator.send(done, nil).text; !strings.Contains(text, "web is suspended") || !strings.Contains(text, "(first)") {
		t.Errorf("the page after a suspend does not show it:\n%s", text)
	}
	if strings.Contains(reader.send(done, nil).text, `id="receipt"`) {
		t.Error("another session shows the receipt")
	}
	confirmed := operator.formOf(resume)
	f.run(sandboxtest.Binary(t), "suspend", "web", "--reason", "second")
	if text := operator.wantStatus(operator.send(resume, confirmed), http.StatusConflict).text; !strings.Contains(text, "(second)") {
		t.Errorf("the refusal does not show the new state:\n%s", text)
	}

	// The right to resume can be given for one release.
	account := f.user("get list", "secrets")
	f.kubectl("", "create", "role", "web", "--verb", "update", "--resource", "secrets", "--resource-name", "landfall-release.web")
	f.kubectl("", "create", "rolebinding", "web", "--role", "web", "--serviceaccount", f.namespace+":"+account)
	f.cluster.AwaitPermission(t, "system:serviceaccount:"+f.namespace+":"+account, f.namespace, rbacv1.PolicyRule{
		APIGroups: []string{""}, Verbs: []string{"update"}, Resources: []string{"secrets"}, ResourceNames: []string{"landfall-release.web"},
	})
	owner := agent.signedIn(f.token(account))
	owner.await(page, "Resume…")
	owner.wantStatus(owner.send(resume, owner.formOf(resume)), http.StatusSeeOther)

	source.Commit(map[string]string{"landfall.yaml": "releases: 3"})
	operator.wantStatus(operator.send(poll, form), http.StatusSeeOther)
	operator.await(page, "cannot use its source")

	agenttest.Check(t, process.Cmd.Process.Signal(syscall.SIGTERM))
	process.ExitCode(t)
	done = operator.wantStatus(operator.send(poll+"?namespace="+f.namespace, form), http.StatusSeeOther).Header.Get("Location")
	text = operator.send(done, nil).text
	for _, want := range []string{"Nothing is running sync shop", "not running", "looked"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page of a stopped sync lacks %q:\n%s", want, text)
		}
	}
}

func TestAReleaseLinksToItsSync(t *testing.T) {
	t.Parallel()
	g := &graph.Graph{Info: graph.Info{Release: "web", Namespace: "shop", Tool: graph.Landfall}}
	c := &Console{templates: parseTemplates()}
	if text := sandboxtest.Must(c.render("release-sync", g))(t); text != "" {
		t.Errorf("a release without a sync gets %q", text)
	}
	g.Sync = &graph.Sync{
		State: "suspended", Source: graph.SyncSource{Name: "shop", URL: "https://git.example.com/shop.git", Ref: "main"},
		Suspension: &graph.Suspension{By: "ops", Reason: "incident"},
	}
	text := sandboxtest.Must(c.render("release-sync", g))(t)
	for _, want := range []string{"/syncs?namespace=shop#" + diagram.Anchor(g.Ref()), "git.example.com/shop.git main", "by ops: incident"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}

func TestOlderRepairsAreFolded(t *testing.T) {
	t.Parallel()
	release := graph.Info{Release: "web", Namespace: "shop", Sync: &graph.Sync{State: "synced"}}
	for _, name := range []string{"oldest", "older", "newer", "newest"} {
		object := manifest.ID{Kind: "ConfigMap", Namespace: "shop", Name: name}
		release.Sync.Drift = append(release.Sync.Drift, graph.SyncDrift{Object: object, Deleted: true, Outcome: "repaired"})
	}
	c := &Console{templates: parseTemplates()}
	text := sandboxtest.Must(c.render("synced-row", new(visit).showSynced(release, syncListing{}, time.Now())))(t)
	if !regexp.MustCompile(`(?s)/newest.*/newer.*<details.*2 earlier reports.*/older.*/oldest.*</details>`).MatchString(text) {
		t.Errorf("want the newest two, and then a fold:\n%s", text)
	}
}
