package agent_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// hubAccounts is the configuration that docs/agent.md shows.
const hubAccounts = `accounts {
  paris {
    jetstream: enabled, users: [{user: paris, password: p}]
    exports: [{service: landfall.paris.submit, accounts: [pipelines]}, {stream: "landfall.paris.results.>", accounts: [pipelines]}]
  }
  tokyo {
    jetstream: enabled, users: [{user: tokyo, password: t}]
    exports: [{service: landfall.tokyo.submit, accounts: [pipelines]}, {stream: "landfall.tokyo.results.>", accounts: [pipelines]}]
  }
  pipelines {
    users: [{user: ci, password: c}]
    imports: [
      {service: {account: paris, subject: landfall.paris.submit}}, {stream: {account: paris, subject: "landfall.paris.results.>"}}
      {service: {account: tokyo, subject: landfall.tokyo.submit}}, {stream: {account: tokyo, subject: "landfall.tokyo.results.>"}}
    ]
  }
}`

func TestJobsAreAddressedToTwoClustersThroughOneHub(t *testing.T) {
	t.Parallel()
	hub := agenttest.StartNATS(t, hubAccounts)
	type site struct {
		cluster         *sandboxtest.Cluster
		namespace, user string
		start           func() *agenttest.Agent
	}
	sites := map[string]*site{"paris": {cluster: sandboxtest.Shared(t)}, "tokyo": {cluster: sandboxtest.Private(t)}}
	agents := map[string]*agenttest.Agent{}
	for name, s := range sites {
		s.namespace = s.cluster.Namespace(t)
		s.user = agenttest.NewAccount(t, s.cluster, s.namespace).User
		s.start = func() *agenttest.Agent {
			return agenttest.StartAgent(t, s.cluster, s.namespace, []string{"LANDFALL_NATS_URL=nats://" + name + ":" + name[:1] + "@" + hub},
				"--cluster", name, "--nats-jobs-as", s.user)
		}
		agents[name] = s.start()
	}
	connect := func(user string) (*nats.Conn, jetstream.JetStream) {
		conn, err := nats.Connect("nats://"+user+":"+user[:1]+"@"+hub, nats.Timeout(time.Minute))
		check(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		check(t, err)
		return conn, js
	}
	conn, js := connect("ci")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	send := func(name, key string, body any) (await func() job.Job) {
		results, err := conn.SubscribeSync("landfall." + name + ".results." + key)
		check(t, err)
		data, _ := json.Marshal(body)
		_, err = js.PublishMsg(ctx, &nats.Msg{Subject: "landfall." + name + ".submit", Data: data, Header: nats.Header{"Idempotency-Key": {key}}})
		check(t, err)
		return func() job.Job {
			message, err := results.NextMsgWithContext(ctx)
			check(t, err)
			return decode[job.Job](t, string(message.Data))
		}
	}

	// A job waits on the hub for a cluster that is away.
	agents["tokyo"].Kill()
	waiting := map[string]func() job.Job{}
	for name, s := range sites {
		waiting[name] = send(name, "first", applying(s.namespace, "", agenttest.ConfigMap("where", "sealed-"+name)))
	}
	sites["tokyo"].start()
	for name, s := range sites {
		if ended := waiting[name](); ended.State != job.Succeeded || ended.Cluster != name || ended.Submitter != s.user {
			t.Errorf("%s: got %+v", name, ended)
		}
		if got := agenttest.ValueOf(t, s.cluster, s.namespace, "where"); got != "sealed-"+name {
			t.Errorf("%s has the value %q", name, got)
		}
	}

	ended := send("tokyo", "outside", applying("default", "", agenttest.ConfigMap("where", 1)))()
	if ended.Error == nil || ended.Error.Reason != "forbidden" {
		t.Errorf("a job beyond the configured identity's rights: %+v", ended)
	}
	chosen := map[string]any{"type": "restart", "target": "deploy/web", "identity": map[string]string{"name": "admin"}}
	if ended := send("tokyo", "chosen", chosen)(); ended.Error == nil || !strings.Contains(ended.Error.Message, `unknown field "identity"`) {
		t.Errorf("a job that names its identity: %+v", ended)
	}
	_, paris := connect("paris")
	if _, err := paris.Publish(ctx, "landfall.tokyo.submit", []byte("{}")); err == nil {
		t.Error("one cluster's credentials can send a job to another")
	}
	sandboxtest.Eventually(t, "the submission to leave the hub", func() bool {
		stream, err := paris.Stream(ctx, "LANDFALL_paris_SUBMIT")
		check(t, err)
		return stream.CachedInfo().State.Msgs == 0
	})
}

func TestAJobThatCannotBePlannedDoesNotHoldUpTheHub(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace, relay, hub := cluster.Namespace(t), cluster.Relay(t), agenttest.StartNATS(t, "")
	// An object that the API server cannot convert or decrypt gets this answer every time.
	relay.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.HasSuffix(request.URL.Path, "/deployments/torn") {
			http.Error(w, "cannot decode", http.StatusInternalServerError)
		} else {
			next.ServeHTTP(w, request)
		}
	})
	agenttest.StartAgent(t, cluster, namespace, nil, "--kubeconfig", relay.Kubeconfig(), "--nats", hub,
		"--nats-jobs-as", agenttest.NewAccount(t, cluster, namespace).User)
	conn := sandboxtest.Must(nats.Connect(hub, nats.Timeout(time.Minute)))(t)
	t.Cleanup(conn.Close)
	results := sandboxtest.Must(conn.SubscribeSync("landfall.default.results.*"))(t)
	for _, spec := range []job.Spec{
		{Type: job.Rollback, Namespace: namespace, Target: "deploy/torn"},
		applying(namespace, "", agenttest.ConfigMap("conf", 1)),
	} {
		check(t, conn.Publish("landfall.default.submit", sandboxtest.Must(json.Marshal(spec))(t)))
	}
	for _, want := range []job.State{job.Failed, job.Succeeded} {
		if ended := decode[job.Job](t, string(sandboxtest.Must(results.NextMsg(2*time.Minute))(t).Data)); ended.State != want {
			t.Errorf("got %+v, want it %s", ended, want)
		}
	}
}
