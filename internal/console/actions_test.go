package console

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandbox"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestActionsInABrowser(t *testing.T) {
	t.Parallel()
	sandboxtest.Shared(t)
	inOneBrowser(t, map[string]func(*fixture, context.Context){"a rollback": rollBackAsConfirmed, "a node": drainAndBringBack})
}

func rollBackAsConfirmed(f *fixture, browser context.Context) {
	const (
		hook  = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: notice, annotations: {helm.sh/hook: pre-rollback}}}"
		claim = "\n---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " +
			"spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}"
	)
	web := func(image string) string { return agenttest.Deployment(image, 0, agenttest.Unschedulable) }
	f.run(sandboxtest.Binary(f), "apply", "--release", "shop", "--wait=false", "--hooks", "-f", f.file("app.yaml", web("app:v1")+hook))
	f.apply("shop", web("app:v2")+claim)
	f.kubectl("", "scale", "deployment/web", "--replicas=2")
	f.kubectl("", "set", "image", "deployment/web", "app=app:hotfix")
	b := f.agent(f.cluster.Kubeconfig()).newTab(browser)
	b.open("/actions/rollback?release=shop&namespace=" + f.namespace)
	b.signIn(f.token(f.user("*", "*")))
	b.awaitText(".diff", "app:hotfix")
	b.awaitText(".diff", "replicas: 2")
	b.awaitText("form.dialog", "2 becomes 0")
	b.awaitText("#also", "persistentvolumeclaim/datakept")
	b.awaitText("#also", "configmap/noticeruns")
	b.want(`[document.querySelectorAll(".diff").length, $("#underway")]`, "1,")

	// A revision comes between the page and its form, and another run then holds the lock.
	f.apply("shop", web("app:v3")+claim+"\n---\n"+agenttest.ConfigMap("extra", "new"))
	cluster := agenttest.Connect(f, f.cluster, f.namespace)
	lock := sandboxtest.Must(lease.Acquire(f.Context(), cluster, f.namespace, "landfall.shop", func(string) {}))(f)
	b.press("#confirm")
	b.awaitText("[role=alert]", "nothing was rolled back")
	b.awaitText("h1", "to revision 1?")
	b.awaitText("form.dialog", "configmap/extra")
	b.awaitText("#underway", "under way")
	b.press("#confirm")
	b.awaitText("#waiting", "the lock of release shop")
	f.kubectl("", "set", "image", "deployment/web", "app=app:later")
	lock.Release(time.Minute)
	b.press("#reconfirm")
	b.awaitText("form.dialog", "app:later")
	if agenttest.ValueOf(f, f.cluster, f.namespace, "extra") != "new" {
		f.Error("a rollback that was refused has pruned")
	}
	b.press("#confirm")
	b.awaitText("#verdict", "succeeded")
	b.awaitText("h1", "Roll back release/shop to revision 1")
	f.wantField("{.spec.template.spec.containers[0].image}", "app:v1")
	f.kubectl("", "get", "persistentvolumeclaim/data")
}

func drainAndBringBack(f *fixture, browser context.Context) {
	nodes, _ := f.cluster.SimulatedNodes(f, 1)
	placed := fmt.Sprintf(`"nodeSelector": {"kubernetes.io/hostname": %q}, "tolerations": [{"key": %q, "operator": "Exists"}],`,
		nodes[0], sandbox.GroupKey)
	f.kubectl(agenttest.Deployment("app:v1", 1, placed), "apply", "-f", "-")
	f.kubectl("", "rollout", "status", "deployment/web")
	b := f.serve(f.cluster.Kubeconfig(), "ui").newTab(browser)
	b.do(chromedp.Navigate(b.url))
	b.awaitLive()
	b.open(nodeURL(nodes[0]))
	b.awaitText("main", "has nowhere to go")
	b.press("#cordon")
	b.typeInto("#reason", "<i>disk</i>\r")
	b.awaitText("main", nodes[0]+" is cordoned")
	b.press("#target")
	b.awaitText(".cordon", "<i>disk</i>, by ")
	b.awaitText("main", "would go")
	b.awaitLive()

	// The page stays open while the node is drained from elsewhere.
	f.run(sandboxtest.Binary(f), "drain", nodes[0])
	b.awaitText("main", "The node has no pods")
	b.press("#drain")
	b.typeInto("#reason", "kernel\r")
	b.awaitText("main", nodes[0]+" is drained")
	b.open("/nodes")
	b.awaitText("#nodes", "kernel, by ")
	b.press(fmt.Sprintf(`a[href="/actions/uncordon?node=%s"]`, nodes[0]))
	b.await(`$("#reason").value = "kernel"`)
	b.press("#confirm")
	b.awaitText("main", "is still cordoned. Reason: <i>disk</i>, manual")
	b.press("#target")
	b.press("#uncordon")
	b.press("#confirm")
	b.awaitText("main", nodes[0]+" is schedulable")
}

func TestScaleNamesItsAutoscalerItsCountsAndItsWait(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.kubectl(agenttest.Deployment("app:v1", 0, agenttest.Unschedulable), "apply", "-f", "-")
	f.kubectl("", "autoscale", "deployment/web", "--name=keeper", "--min=1", "--max=4")
	f.kubectl(strings.ReplaceAll(agenttest.Deployment("app:v1", 0, ""), "web", "other"), "apply", "-f", "-")
	c := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("*", "*")))
	scale := "/actions/scale?id=apps/Deployment/" + f.namespace + "/"
	c.await(scale+"web", "The autoscaler keeper sets this count</b>, between 1 and 4")
	if other := c.await(scale+"other", "It now asks for 0"); strings.Contains(other, "autoscaler") {
		t.Errorf("another workload's autoscaler is named:\n%s", other)
	}
	submit := func(replicas string) string {
		form := c.formOf(scale + "web")
		form.Set("replicas", replicas)
		return c.wantStatus(c.send(scale+"web", form), http.StatusSeeOther).Header.Get("Location")
	}
	first, second := submit("2"), submit("0")
	c.await(first, "Scale deployment/web from 0 to 2")
	c.await(second, `your earlier job on the same target (scale deployment/web). <a href="`+first)
	c.await(first, "deployment/web configured")
	c.wantStatus(c.send(first+"/cancel", c.formOf(scale+"web")), http.StatusSeeOther)
	c.await(second, "Scale deployment/web from 2 to 0")
}

func TestNodeActionsAreOfferedOnlyToWhoMayTakeThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	nodes, _ := f.cluster.SimulatedNodes(f, 1)
	s := f.agent(f.cluster.Kubeconfig())
	for verbs, mayCordon := range map[string]bool{"get,list,watch": false, "get,list,watch,patch": true} {
		account := f.user("get", "pods")
		f.kubectl("", "create", "clusterrole", account, "--verb", verbs, "--resource", "nodes")
		f.kubectl("", "create", "clusterrolebinding", account, "--clusterrole", account, "--serviceaccount", f.namespace+":"+account)
		t.Cleanup(func() { f.kubectl("", "delete", "clusterrole,clusterrolebinding", account) })
		f.cluster.AwaitPermission(t, "system:serviceaccount:"+f.namespace+":"+account, "",
			rbacv1.PolicyRule{APIGroups: []string{""}, Verbs: []string{"list"}, Resources: []string{"nodes"}})
		c := s.signedIn(f.token(account))
		for _, path := range []string{"/nodes", nodeURL(nodes[0])} {
			if page := c.await(path, nodes[0]); strings.Contains(page, "/actions/cordon") != mayCordon || strings.Contains(page, "/actions/drain") {
				t.Errorf("with %s on nodes and no right to pods, %s is:\n%s", verbs, path, page)
			}
		}
		cordon := "/actions/cordon?node=" + nodes[0]
		if !mayCordon {
			c.wantStatus(c.send(cordon, nil), http.StatusForbidden)
			continue
		}
		form := c.formOf(cordon)
		form.Set("reason", strings.Repeat("x", longestReason+1))
		c.wantStatus(c.send(cordon, form), http.StatusUnprocessableEntity)
		form.Set("reason", "fan")
		c.wantStatus(c.send(cordon, form), http.StatusSeeOther)
		c.await(nodeURL(nodes[0]), "<b>fan</b>, by "+f.namespace+":"+account)
	}
}
