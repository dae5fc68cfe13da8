package agent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func watchingConfigMaps(t *testing.T, namespaces ...string) string {
	return writeFile(t, "feed.yaml",
		fmt.Sprintf("watches:\n- {kind: configmaps, afterStart: true, namespaces: [%s]}\n", strings.Join(namespaces, ",")))
}

func TestACallerIsConfinedToTheirNamespaceOnEveryRoute(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	home, away := cluster.Namespace(t), cluster.Namespace(t)
	own, other := agenttest.NewAccount(t, cluster, home), agenttest.NewAccount(t, cluster, away)
	agent := agenttest.StartAgent(t, cluster, cluster.Namespace(t), nil,
		"--state", t.TempDir(), "--metrics", "127.0.0.1:0", "--config", watchingConfigMaps(t, home, away))
	agent.Await(t, "running the feed")
	caller, neighbour, stranger := api{t, agent.URL, own.Token}, api{t, agent.URL, other.Token}, api{t, agent.URL, ""}

	theirSpec := applying(away, "shop",
		agenttest.ConfigMap("hidden-name", "hidden-value")+"---\n"+agenttest.Deployment("hidden/image:1", 0, ""))
	theirs := neighbour.end(neighbour.submit(theirSpec, "Idempotency-Key", "same"))
	if theirs.State != job.Succeeded {
		t.Fatalf("the neighbour's job: %+v", theirs)
	}
	sandboxtest.Eventually(t, "the neighbour to see their change", func() bool {
		return strings.Contains(neighbour.want(200, "GET", "/api/v1/changes", nil), "hidden-value")
	})
	mine := caller.end(caller.submit(applying(home, "shop", agenttest.ConfigMap("mine", "mine")), "Idempotency-Key", "same"))
	if mine.ID == theirs.ID || mine.State != job.Succeeded {
		t.Fatalf("the same key of another submitter gave %+v", mine)
	}

	seen, tried := "", map[string]bool{}
	try := func(status int, method, route, path string) {
		t.Helper()
		tried[method+" /api/v1"+route] = true
		seen += caller.want(status, method, "/api/v1"+path, nil)
	}
	try(200, "GET", "/jobs", "/jobs")
	try(404, "GET", "/jobs", "/jobs?before="+theirs.ID)
	try(404, "GET", "/jobs/{id}", "/jobs/"+theirs.ID)
	try(404, "GET", "/jobs/{id}/events", "/jobs/"+theirs.ID+"/events")
	try(404, "POST", "/jobs/{id}/cancel", "/jobs/"+theirs.ID+"/cancel")
	try(200, "GET", "/changes", "/changes?namespace="+away)
	try(200, "GET", "/releases/{namespace}/{name}", "/releases/"+home+"/shop")
	for route, path := range map[string]string{
		"/releases":                            "/releases?namespace=" + away,
		"/releases/{namespace}/{name}":         "/releases/" + away + "/shop?drift=true",
		"/releases/{namespace}/{name}/history": "/releases/" + away + "/shop/history",
		"/objects/{kind}/{name}":               "/objects/deployment/web?namespace=" + away,
	} {
		tried["GET /api/v1"+route] = true
		status, answer := caller.call("GET", "/api/v1"+path, nil)
		seen += answer
		if status != http.StatusForbidden && !strings.Contains(answer, `"verdict":"unknown"`) {
			t.Errorf("GET %s: %d %s", path, status, answer)
		}
	}
	_, everywhere := caller.call("GET", "/api/v1/releases", nil)
	tried["GET /api/v1/changes/events"] = true
	if first := caller.follow("/api/v1/changes/events?after=0")(); !strings.Contains(first.data, `"name":"mine"`) {
		t.Errorf("the first change that the caller gets is %+v", first)
	}
	unasked := everywhere + caller.want(200, "GET", "/api/v1/changes", nil) + caller.want(200, "GET", "/api/v1/jobs", nil) +
		api{t, agent.LoggedURL(t, "serving metrics"), ""}.want(200, "GET", "", nil)
	if strings.Contains(unasked, away) || strings.Contains(unasked, theirs.ID) || !strings.Contains(unasked, "landfall_jobs_ended_total") {
		t.Errorf("the lists and the metrics: %s", unasked)
	}

	tried["POST /api/v1/jobs"] = true
	for _, spec := range []job.Spec{
		applying(away, "", agenttest.ConfigMap("planted", "x")),
		applying(away, "shop", agenttest.ConfigMap("planted", "x")),
		applying(home, "",
			`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "planted", "namespace": "`+away+`"}, "data": {"value": "x"}}`),
		{Type: job.SetImage, Namespace: away, Target: "deploy/web", Images: []job.Image{{Image: "planted:1"}}},
		{Type: job.Restart, Namespace: away, Target: "deploy/web"},
		{Type: job.Scale, Namespace: away, Target: "deploy/web", Replicas: new(int32(1))},
		{Type: job.Rollback, Namespace: away, Target: "deploy/web"},
		{Type: job.Rollback, Namespace: away, Release: "shop"},
		{Type: job.Rollback, Namespace: away, Release: "shop", Revision: 1},
		{Type: job.Drain, Nodes: []string{"no-such-node"}},
	} {
		status, answer := caller.call("POST", "/api/v1/jobs", spec)
		if status == http.StatusAccepted {
			text, _ := json.Marshal(caller.end(decode[job.Job](t, answer)))
			answer = string(text)
		}
		seen += answer
		if !strings.Contains(answer, `"reason":"forbidden"`) {
			t.Errorf("%+v: %d %s", spec, status, answer)
		}
	}
	web, err := cluster.Client().AppsV1().Deployments(away).Get(t.Context(), "web", metav1.GetOptions{})
	check(t, err)
	if web.Generation != 1 || agenttest.ValueOf(t, cluster, away, "planted") != "" {
		t.Error("the caller has changed the other namespace")
	}
	if strings.Contains(seen+unasked, "hidden") || strings.Contains(seen, other.Name) {
		t.Errorf("the caller has read the other namespace: %s", seen)
	}

	// The served document lists the routes, so one that is added later fails here until it is tried above.
	document := decode[struct{ Paths map[string]map[string]any }](t, caller.want(200, "GET", "/api/v1/openapi.json", nil))
	for path, methods := range document.Paths {
		for method := range methods {
			method = strings.ToUpper(method)
			if !tried[method+" "+path] {
				t.Errorf("%s %s was not tried", method, path)
			}
			stranger.want(401, method, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x"), nil)
		}
	}
	if len(document.Paths) < 10 {
		t.Errorf("the document has only %d paths", len(document.Paths))
	}
	stranger.want(401, "GET", "/api/v1/openapi.json", nil)
	if _, answer := stranger.call("GET", "/metrics", nil); strings.Contains(answer, "landfall_jobs") {
		t.Error("the API's listener serves the metrics")
	}
	stranger.want(200, "GET", "/readyz", nil)
	api{t, agent.URL, own.TokenFor(t, cluster)}.want(401, "GET", "/api/v1/jobs", nil)
	if strings.Contains(agent.Output(), own.Token) || strings.Contains(agent.Output(), "hidden-value") {
		t.Error("the log holds a token or a manifest")
	}
}

func TestAStreamEndsWithItsRightsAndItsToken(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	account, writer := agenttest.NewAccount(t, cluster, namespace), agenttest.NewAccount(t, cluster, namespace)
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir(), "--config", watchingConfigMaps(t, namespace))
	agent.Await(t, "running the feed")
	caller, colleague := api{t, agent.URL, account.Token}, api{t, agent.URL, writer.Token}
	next := caller.follow("/api/v1/changes/events")
	colleague.succeed(applying(namespace, "", agenttest.ConfigMap("before", 1)))
	if e := next(); e.name != "change" || !strings.Contains(e.data, "before") {
		t.Fatalf("got %+v", e)
	}

	check(t, cluster.Client().RbacV1().RoleBindings(namespace).Delete(t.Context(), account.Name, metav1.DeleteOptions{}))
	sandboxtest.Eventually(t, "the right to lapse", func() bool {
		return !strings.Contains(caller.want(200, "GET", "/api/v1/changes", nil), "before")
	})
	colleague.succeed(applying(namespace, "", agenttest.ConfigMap("after", 1)))
	check(t, cluster.Client().CoreV1().ServiceAccounts(namespace).Delete(t.Context(), account.Name, metav1.DeleteOptions{}))
	if e := next(); e.name != "error" || !strings.Contains(e.data, "unauthenticated") {
		t.Errorf("got %+v, want only the end of the stream", e)
	}
}

func TestMastersIsNeverImpersonated(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir(), "--audience=")
	admin := api{t, agent.URL, cluster.Config().BearerToken}
	spec := applying(namespace, "", agenttest.ConfigMap("conf", 1))
	ended := admin.end(admin.submit(spec))
	if ended.Error == nil || ended.Error.Reason != "forbidden" || !strings.Contains(ended.Error.Message, "system:masters") {
		t.Fatalf("got %+v", ended)
	}
	cluster.Kubectl(t, "", "create", "rolebinding", "admin", "-n", namespace, "--clusterrole=cluster-admin", "--user=admin")
	sandboxtest.Eventually(t, "a role of the user's own to serve", func() bool { return admin.end(admin.submit(spec)).State == job.Succeeded })
}
