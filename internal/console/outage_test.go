package console

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// startEndlessJob scales a Deployment whose pods never get ready, and returns the path of the job's page.
func (c *client) startEndlessJob() string {
	c.kubectl(strings.Replace(app("v1", 0), "terminationGracePeriodSeconds: 0", "schedulerName: nobody", 1), "apply", "-f", "-")
	scale := "/actions/scale?id=apps/Deployment/" + c.namespace + "/web"
	form := c.formOf(scale)
	form.Set("replicas", "1")
	return c.wantStatus(c.send(scale, form), http.StatusSeeOther).Header.Get("Location")
}

// clusterIsLost stalls the connection, which is the harder case: no request fails, and none is answered.
func clusterIsLost(f *fixture, browser context.Context) {
	f.apply("before", "{apiVersion: v1, kind: ConfigMap, metadata: {name: before}}")
	nodes, _ := f.cluster.SimulatedNodes(f, 1)
	account := f.user("*", "*")
	f.kubectl("", "create", "clusterrolebinding", f.namespace, "--clusterrole=system:node", "--serviceaccount="+f.namespace+":"+account)
	f.Cleanup(func() { f.kubectl("", "delete", "clusterrolebinding", f.namespace) })
	relay := f.cluster.Relay(f)
	s := f.agent(relay.Kubeconfig())
	token := f.token(account)
	c := s.signedIn(token)
	c.await("/nodes", nodes[0])
	const live = "event: stale\ndata: \"\""
	var streams []func(string)
	for path, text := range map[string]string{
		s.release("before"): "ConfigMap before", c.startEndlessJob(): "deployment/web progressing",
		"/nodes/" + nodes[0]: "What a drain would do", "/changes?name=nothing": "Changes",
	} {
		c.await(path, text)
		await := c.stream(path)
		await(live)
		streams = append(streams, await)
	}
	// Tabs cost far more than streams, so there is one for each kind of page that the script knows.
	pages := map[string]string{
		"/?namespace=" + f.namespace: "before", "/actions/restart?id=apps/Deployment/" + f.namespace + "/web": "Restart",
	}
	tabs := map[*tab]string{}
	for path, text := range pages {
		b := s.newTab(browser)
		b.open(path)
		b.signIn(token)
		b.awaitText("main", text)
		b.awaitLive()
		tabs[b] = text
	}
	late := s.newTab(browser)
	late.open("/jobs")
	late.signIn(token)
	late.awaitLive()

	relay.Stall()
	for _, await := range streams {
		await("event: stale")
	}
	for b := range tabs {
		b.await(`$("#stale").checkVisibility() && !$(".pulse").checkVisibility({visibilityProperty: true})`)
	}
	// A tab that the user returns to connects again, and must keep what it had.
	for b := range tabs {
		b.await(`(delete document.body.dataset.stream, document.dispatchEvent(new Event("visibilitychange")))`)
	}
	late.await(fmt.Sprintf("(location.href = %q)", s.release("after")))
	c.wantStatus(c.send(s.release("unread"), nil), http.StatusServiceUnavailable)
	late.awaitText("main", "This page loads by itself")
	for b, text := range tabs {
		b.await(`document.body.dataset.stream === "stale"`)
		b.awaitText("main", text)
	}

	f.apply("after", "{apiVersion: v1, kind: ConfigMap, metadata: {name: after}}")
	relay.Restore()
	for _, await := range streams {
		await(live)
	}
	late.awaitText("#verdict", "healthy")
	late.awaitText(".who", account)
	for b, text := range tabs {
		b.awaitLive()
		b.awaitText("main", text)
		if text == "before" {
			b.awaitText("#releases", "after")
		}
	}
}

// localClusterIsLost has no token to check, so its pages go on being drawn.
func localClusterIsLost(f *fixture, browser context.Context) {
	f.apply("shop", "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}}")
	relay := f.cluster.Relay(f)
	b := f.serve(relay.Kubeconfig(), "ui").newTab(browser)
	b.open(strings.TrimPrefix(b.url, b.base))
	b.awaitText("#releases", "shop")
	b.awaitLive()

	relay.Cut()
	b.await(`$("#stale").checkVisibility()`)
	b.want(`[$("#releases").textContent.includes("shop"), $("main [role=alert]")]`, "true,")
	b.open("/jobs")
	b.awaitText("main", "You have no jobs")
	b.open(b.release("shop"))
	b.awaitText("h1", "No answer from the cluster")
	relay.Restore()
	b.awaitText("#verdict", "healthy")
	b.awaitLive()
}
