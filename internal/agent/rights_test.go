package agent_test

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/agenttest"
)

// reviewed is an agent without a cluster, which runs no job. Its log holds four changes.
type reviewed struct {
	*agenttest.Reviewer
	t   *testing.T
	url string
}

func newReviewed(t *testing.T) reviewed {
	t.Parallel()
	options := journal.Options{Dir: t.TempDir()}
	store, err := journal.Open(t.Context(), options)
	check(t, err)
	writer, err := store.Lead(t.Context())
	check(t, err)
	for _, id := range []manifest.ID{
		{Kind: "Secret", Namespace: "shop", Name: "a"}, {Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "b"},
		{Group: "apps", Kind: "Deployment", Namespace: "blog", Name: "c"}, {Kind: "Node", Name: "d"},
	} {
		check(t, writer.Commit(t.Context(), &journal.Event{ID: id.Name, Object: id, Resource: strings.ToLower(id.Kind) + "s"}, nil))
	}
	check(t, writer.Close(t.Context()))
	store.Close()

	reviewer, cluster := agenttest.NewReviewer(t)
	service, err := agent.Open(t.Context(), cluster, agent.Options{Journal: options, Audiences: []string{access.DefaultAudience}})
	check(t, err)
	t.Cleanup(service.Close)
	server := httptest.NewServer(service.Handler())
	t.Cleanup(server.Close)
	reviewer.Requests()
	return reviewed{reviewer, t, server.URL}
}

func (r reviewed) as(user string) api {
	r.Accept(user)
	return api{r.t, r.url, user}
}

// rightsAsked also checks that nothing but the review of a token was asked in the agent's own name.
func (r reviewed) rightsAsked(user string) (rights []string) {
	r.t.Helper()
	for _, request := range r.Requests() {
		if as := request.Header.Get("Impersonate-User"); as != user && request.Token.Token == "" {
			r.t.Errorf("%s was asked for as %q, want %s", request.Path, as, user)
		}
		if right := request.Right; right.Verb != "" {
			words := fmt.Sprintln(right.Verb, right.Group, right.Resource, right.Subresource, right.Namespace, right.Name)
			rights = append(rights, strings.Join(strings.Fields(words), " "))
		}
	}
	return rights
}

func TestWhatEachRouteGivesACallerWithNoRights(t *testing.T) {
	r := newReviewed(t)
	restart := job.Spec{Type: job.Restart, Namespace: "shop", Target: "deployment/web"}
	others := r.as("bob").submit(restart)
	r.Requests()
	// A new route fails the test until it has a row here.
	statuses := map[string]int{
		"POST /jobs": 202, "GET /jobs": 200, "GET /jobs/{id}": 404, "POST /jobs/{id}/cancel": 404, "GET /jobs/{id}/events": 404,
		"GET /changes": 200, "GET /changes/events": 200,
		"GET /releases": 403, "GET /releases/{namespace}/{name}": 403, "GET /releases/{namespace}/{name}/history": 403,
		"GET /objects/{kind}/{name}": 200, // a graph that says what the caller may not list
	}
	caller := r.as("ann")
	var described []string
	for path, methods := range gjson.Get(caller.want(200, "GET", "/api/v1/openapi.json", nil), "paths").Map() {
		for method := range methods.Map() {
			described = append(described, strings.ToUpper(method)+" "+strings.TrimPrefix(path, "/api/v1"))
		}
	}
	slices.Sort(described)
	if !slices.Equal(described, slices.Sorted(maps.Keys(statuses))) {
		t.Fatalf("the routes are %q", described)
	}
	statuses["GET /openapi.json"], statuses["GET /nothing"] = 200, 404
	for route, status := range statuses {
		parameters := strings.NewReplacer("{id}", others.ID, "{namespace}", "shop", "{name}", "web", "{kind}", "deployment")
		method, path, _ := strings.Cut(parameters.Replace(route), " ")
		path = "/api/v1" + path
		for _, header := range []string{"", "Bearer wrong", "Basic ann", "ann"} {
			api{t, r.url, ""}.want(401, method, path, restart, "Authorization", header)
		}
		if route == "GET /changes/events" {
			caller.follow(path)
		} else if answer := caller.want(status, method, path, restart); status == 200 &&
			(strings.Contains(answer, others.ID) || gjson.Get(answer, "changes.#").Int() > 0) {
			t.Errorf("%s shows %s", route, answer)
		}
		r.rightsAsked("ann")
	}
	api{t, r.url, ""}.want(200, "GET", "/healthz", nil)
	api{t, r.url, ""}.want(503, "GET", "/readyz", nil)
	api{t, r.url, ""}.want(404, "GET", "/metrics", nil)
}

func TestWhichRightShowsWhichChange(t *testing.T) {
	r := newReviewed(t)
	list := func(group, resource, namespace string) access.Right {
		return access.Right{Verb: "list", Group: group, Resource: resource, Namespace: namespace}
	}
	for i, row := range []struct {
		right access.Right
		want  string
	}{
		{list("", "secrets", "shop"), "a"},
		{list("apps", "deployments", "shop"), "b"},
		{list("apps", "deployments", ""), "bc"},
		{list("", "secrets", "blog"), ""},
		{list("", "deployments", "shop"), ""},
		{access.Right{Verb: "get", Resource: "secrets", Namespace: "shop"}, ""},
		{access.Right{Verb: "watch", Resource: "secrets", Namespace: "shop"}, ""},
		{access.Right{Verb: "list", Resource: "secrets", Namespace: "shop", Name: "a"}, ""},
	} {
		caller := r.as(fmt.Sprint("user", i))
		r.Allow(caller.token, row.right, true)
		r.Allow(caller.token, list("", "nodes", ""), true) // the last change, which ends the reading of the stream
		listed, streamed := "", ""
		for _, id := range gjson.Get(caller.want(200, "GET", "/api/v1/changes", nil), "changes.#.event.id").Array() {
			listed = id.Str + listed
		}
		for next := caller.follow("/api/v1/changes/events?after=0"); !strings.HasSuffix(streamed, "d"); {
			change := next()
			streamed += gjson.Get(change.data, "id").Str
			if change.name != "change" {
				t.Fatalf("got %+v", change)
			}
		}
		if want := row.want + "d"; listed != want || streamed != want {
			t.Errorf("%+v lists %s and streams %s, want %s", row.right, listed, streamed, want)
		}
		r.rightsAsked(caller.token)
	}
}

// A job is ordered among other submitters' jobs only by the objects that its own submitter may change.
func TestWhichRightOrdersWhichJob(t *testing.T) {
	r := newReviewed(t)
	const (
		web   = "patch apps deployments shop, patch apps deployments shop web"
		lease = "update coordination.k8s.io leases shop, update coordination.k8s.io leases shop landfall.store"
	)
	var many strings.Builder
	for i := range 33 {
		many.WriteString(agenttest.ConfigMap(fmt.Sprint("c", i), 1) + "---\n")
	}
	for i, row := range []struct {
		spec job.Spec
		want string
	}{
		{job.Spec{Type: job.Restart, Target: "deployment/web"}, web},
		{job.Spec{Type: job.SetImage, Target: "deployment/web", Images: []job.Image{{Container: "app", Image: "app:2"}}}, web},
		{job.Spec{Type: job.Rollback, Target: "deployment/web", Revision: 1}, web},
		{
			job.Spec{Type: job.Scale, Target: "deployment/web", Replicas: new(int32(1))},
			"patch apps deployments scale shop, patch apps deployments scale shop web",
		},
		{job.Spec{Type: job.Rollback, Release: "store", Revision: 1}, lease},
		{job.Spec{Type: job.Drain, Nodes: []string{"n1"}}, "patch nodes, patch nodes n1"},
		{applying("", "store", agenttest.ConfigMap("c", 1)), "patch configmaps shop, patch configmaps shop c, " + lease},
		{
			applying("", "", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "blog"}}`),
			"patch secrets blog, patch secrets blog s",
		},
		{applying("", "", `{"apiVersion": "example.com/v1", "kind": "NotServed", "metadata": {"name": "s"}}`), ""},
		{applying("", "", many.String()), "patch configmaps shop"},
	} {
		caller := r.as(fmt.Sprint("user", i))
		row.spec.Namespace = "shop"
		caller.submit(row.spec)
		if got := strings.Join(r.rightsAsked(caller.token), ", "); got != row.want {
			t.Errorf("job %d, of type %s: asked for %q, want %q", i, row.spec.Type, got, row.want)
		}
	}
}
