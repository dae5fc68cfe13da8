package console

import (
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestSessionsAndForms(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.apply("shop", app("v1", 0))
	token := f.token(f.user("*", "*"))
	s := f.agent(f.cluster.Kubeconfig(), "--tls-name", "localhost")
	c := s.newClient()

	c.wantStatus(c.send(s.release("shop"), nil), http.StatusSeeOther)
	c.wantStatus(c.send("/signin", url.Values{"token": {token}}, "Sec-Fetch-Site: cross-site"), http.StatusForbidden)
	welcome := c.wantStatus(c.send("/signin", url.Values{"token": {token + "\r\n"}, "next": {"/jobs"}}), http.StatusSeeOther)
	cookie := welcome.Cookies()[0]
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, token[:20]) {
		t.Errorf("the cookie is %v", cookie)
	}
	policy := welcome.Header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}

	restart := "/actions/restart?id=apps/Deployment/" + f.namespace + "/web"
	form := c.formOf(restart)
	c.wantStatus(c.send(restart, url.Values{}), http.StatusForbidden)
	c.wantStatus(c.send(restart, s.signedIn(token).formOf(restart)), http.StatusForbidden)
	c.wantStatus(c.send(restart, form, "Sec-Fetch-Site: same-site"), http.StatusForbidden)
	scale := strings.Replace(restart, "restart", "scale", 1)
	c.wantStatus(c.send(scale, url.Values{"csrf": form["csrf"], "replicas": {"-1"}}), http.StatusUnprocessableEntity)
	c.await("/jobs", "You have no jobs")
	job := c.wantStatus(c.send(restart, form), http.StatusSeeOther).Header.Get("Location")
	if again := c.send(restart, form).Header.Get("Location"); again != job {
		t.Errorf("a form that was sent twice gave %s and %s", job, again)
	}
	c.await(job, "The verdict is healthy")

	viewer := s.signedIn(f.token(f.user("get list watch", "*")))
	viewer.wantStatus(viewer.send(job, nil), http.StatusNotFound)
	if refused := viewer.send(restart, viewer.formOf(restart)); refused.StatusCode != http.StatusForbidden {
		viewer.await(viewer.wantStatus(refused, http.StatusSeeOther).Header.Get("Location"), "cannot patch")
	}

	for path, status := range map[string]int{
		"/nope": 404, "/static/nope.js": 404, s.release("nope"): 404, "/jobs/nope": 404, "/actions/apply": 404, "/nodes": 403,
		"/releases/Not%20One/shop": 422, "/?namespace=a/b": 422, "/object?id=web": 422, "/object?id=/Pod/default/..": 422, "/actions/drain": 422,
		s.release("shop") + "?object=junk&open=junk&tab=junk": 200, s.release("shop") + "/history?from=x&to=99": 200, "/changes?before=x": 200,
	} {
		c.wantStatus(c.send(path, nil), status)
	}

	await := c.stream("/jobs")
	await("Restart deployment/web")
	c.wantStatus(c.send("/signout", form), http.StatusSeeOther)
	await("event: signedout")
	c.wantStatus(c.send("/jobs", nil, "Cookie: "+cookie.Name+"="+cookie.Value), http.StatusSeeOther)
	if strings.Contains(s.process.Output(), token) {
		t.Error("the token is in the log")
	}
}

func TestLocalGuards(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := f.serve(f.cluster.Kubeconfig(), "ui")
	link, first, second := strings.TrimPrefix(s.url, s.base), s.newClient(), s.newClient()

	first.wantStatus(first.send("/jobs", nil), http.StatusSeeOther)
	first.wantStatus(first.send("/signin?token=guess", nil), http.StatusUnauthorized)
	first.wantStatus(first.send("/signin", url.Values{"token": {""}}), http.StatusUnauthorized)
	first.wantStatus(first.send(link, nil, "Host: rebound.example"), http.StatusMisdirectedRequest)
	first.wantStatus(first.send(link, nil), http.StatusSeeOther)
	first.wantStatus(first.send("/jobs", nil), http.StatusOK)
	second.wantStatus(second.send(link, nil), http.StatusUnauthorized)
	second.wantStatus(second.send("/api/v1/jobs", nil), http.StatusSeeOther)
	another := printedURL.FindString(s.process.Await(t, "For another one"))
	second.wantStatus(second.send(strings.TrimPrefix(another, s.base), nil), http.StatusSeeOther)
	second.wantStatus(second.send("/jobs", nil), http.StatusOK)

	// With no kubeconfig, nothing would be served even if the address were taken.
	refused := exec.Command(sandboxtest.Binary(t), "ui", "--listen", "0.0.0.0:0", "--kubeconfig", "missing")
	if out, _ := refused.CombinedOutput(); refused.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), "not a loopback address") {
		t.Errorf("listening on all addresses: exit %d\n%s", refused.ProcessState.ExitCode(), out)
	}
}

func TestViewersShareWatchesButNotRights(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.apply("shop", app("v1", 0))
	relay := f.cluster.Relay(t)
	s := f.agent(relay.Kubeconfig())
	account, page := f.user("get list watch", "*"), s.release("shop")
	// A watch begins with one whole list, and is renewed every minute without one.
	watches := func() (n int) {
		for _, request := range relay.Requests() {
			if !request.Watch && request.Query.Get("limit") != "1" && strings.HasSuffix(request.Path, "/deployments") {
				n++
			}
		}
		return n
	}
	var viewers []func(string)
	join := func(path string) {
		await := s.signedIn(f.token(account)).stream(path)
		await("Deployment web")
		viewers = append(viewers, await)
	}
	scale := func(replicas string) {
		f.kubectl("", "patch", "deployment/web", "-p", `{"spec": {"paused": true, "replicas": `+replicas+`}}`)
	}
	join(page)
	sandboxtest.Eventually(t, "a watch", func() bool { return watches() > 0 })
	scale("1")
	viewers[0]("drift<")
	alone := watches()
	for range 5 {
		join(page + "?tool=landfall")
	}
	f.kubectl("", "delete", "service/web")
	for _, await := range viewers {
		await("Service web: missing")
	}
	if got := watches(); got != alone {
		t.Errorf("six viewers made %d watches on Deployments, and one made %d", got, alone)
	}

	stranger := s.signedIn(f.token(f.user("list watch", "pods")))
	for _, path := range []string{page, page + "/history", page + "/drift", "/object?id=apps/Deployment/" + f.namespace + "/web"} {
		if got := stranger.send(path, nil); got.StatusCode == http.StatusOK || strings.Contains(got.text, "Service web") {
			t.Errorf("%s is shown to a stranger:\n%s", path, got.text)
		}
	}

	f.kubectl("", "delete", "rolebinding", account)
	viewers[0]("Not allowed")
}
