package agent_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestAChangeStreamSaysWhereChangesMayBeMissing(t *testing.T) {
	t.Parallel()
	cluster, state := sandboxtest.Shared(t), t.TempDir()
	namespace := cluster.Namespace(t)
	token := agenttest.NewAccount(t, cluster, namespace).Token
	config := writeFile(t, "feed.yaml", fmt.Sprintf("watches: [{kind: configmaps, prefix: x, namespaces: [%s]}]", namespace))
	args := []string{"--state", state, "--config", config}
	agent := agenttest.StartAgent(t, cluster, namespace, nil, args...)
	next := api{t, agent.URL, token}.follow("/api/v1/changes/events?after=0")
	var changes []event
	for i := range 3 {
		cluster.Kubectl(t, "", "-n", namespace, "create", "configmap", fmt.Sprint("x", i))
		changes = append(changes, next())
	}
	agent.Kill()

	store, err := journal.Open(t.Context(), journal.Options{Dir: state})
	check(t, err)
	log, err := store.JetStream().Stream(t.Context(), store.StreamName("LOG"))
	check(t, err)
	newest, err := log.GetLastMsgForSubject(t.Context(), store.Subject("log.feed.events"))
	check(t, err)
	check(t, log.Purge(t.Context(), jetstream.WithPurgeSequence(newest.Sequence)))
	store.Close()

	caller := api{t, agenttest.StartAgent(t, cluster, namespace, nil, args...).URL, token}
	for id, reason := range map[string]string{changes[0].id: "trimmed", "99999999": "unknown"} {
		for _, next := range []func() event{
			caller.follow("/api/v1/changes/events", "Last-Event-ID", id),
			caller.follow("/api/v1/changes/events?after=" + id),
		} {
			gap, change := next(), next()
			if gap.name != "gap" || gjson.Get(gap.data, "reason").Str != reason || change != changes[2] {
				t.Fatalf("after %s came %+v and then %+v", id, gap, change)
			}
			if resumed := caller.follow("/api/v1/changes/events", "Last-Event-ID", gap.id)(); resumed != changes[2] {
				t.Errorf("after the gap came %+v", resumed)
			}
		}
	}
}
