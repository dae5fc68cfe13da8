package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

type message struct {
	Sequence uint64 `json:"sequence"`
	Subject  string `json:"subject"`
	Data     []byte `json:"data"`
}

// dump returns the stream of jobs as the operator of the servers sees it.
func dump(t *testing.T, store *journal.Journal) (messages []message) {
	stream, err := store.JetStream().Stream(t.Context(), store.StreamName("JOBS"))
	check(t, err)
	for sequence := uint64(1); sequence <= stream.CachedInfo().State.LastSeq; sequence++ {
		if stored, err := stream.GetMsg(t.Context(), sequence); !errors.Is(err, jetstream.ErrMsgNotFound) {
			check(t, err)
			messages = append(messages, message{sequence, stored.Subject, stored.Data})
		}
	}
	return messages
}

func publish(t *testing.T, store *journal.Journal, messages ...message) {
	for _, m := range messages {
		_, err := store.JetStream().Publish(t.Context(), m.Subject, m.Data)
		check(t, err)
	}
}

func TestAJobWrittenStraightIntoTheQueueIsRefused(t *testing.T) {
	s := newSite(t)
	url := agenttest.StartNATS(t, "")
	store := s.journal(journal.Options{URL: url})
	service := s.open(store, Options{})
	s.run(service)

	planted := s.applying(agenttest.ConfigMap("planted", 1))
	id, ticket := randomID(), randomID()
	check(t, service.tickets.issue(t.Context(), ticket))
	clearInput, _ := json.Marshal(input{Identity: access.Identity{Name: s.caller.Name}, Spec: &planted})
	clearStatus, _ := json.Marshal(status{Version: 1, Ticket: ticket, Job: Job{ID: id, Type: Apply, State: Queued, Accepted: time.Now()}})
	publish(t, store, message{0, store.Subject("jobs.input." + ticket + ".whole"), clearInput})
	publish(t, store, message{0, store.Subject("jobs.run." + id + ".state"), clearStatus})
	broken := &nats.Msg{Subject: store.Subject("jobs.run.broken.state"), Header: nats.Header{"Landfall-Parts": {"99999"}}}
	_, err := store.JetStream().PublishMsg(t.Context(), broken)
	check(t, err)

	// One sealed with another key, and one sealed with the same key for another cluster.
	s.submit(s.open(store, Options{Key: bytes.Repeat([]byte{8}, KeySize)}), planted)
	elsewhere := s.journal(journal.Options{URL: url, Cluster: "elsewhere"})
	s.submit(s.open(elsewhere, Options{}), planted)
	for _, m := range dump(t, elsewhere) {
		publish(t, store, message{0, strings.Replace(m.Subject, "elsewhere", store.Cluster(), 1), m.Data})
	}

	if ended := s.follow(service, s.submit(service, s.applying(agenttest.ConfigMap("genuine", 1))).ID, nil); ended.State != Succeeded {
		t.Errorf("a true job after them: %+v", ended)
	}
	if jobs := service.index.where(func(*indexed) bool { return true }); len(jobs) != 1 || s.value("planted") != "" {
		t.Errorf("the service knows of %+v", jobs)
	}
}

func TestAFinishedJobNeverRunsAgain(t *testing.T) {
	s := newSite(t)
	store := s.journal(journal.Options{URL: agenttest.StartNATS(t, "")})
	service := s.open(store, Options{})
	first := s.submit(service, s.applying(agenttest.ConfigMap("conf", "an-old-secret-value")))
	queued := dump(t, store)
	stop := s.run(service)
	s.follow(service, first.ID, nil)
	for _, m := range append(dump(t, store), queued...) {
		for _, secret := range []string{"secret-value", s.namespace, "conf", "serviceaccount"} {
			if strings.Contains(m.Subject+string(m.Data), secret) {
				t.Errorf("%s shows %q", m.Subject, secret)
			}
		}
	}
	if inputs, err := service.log.Inputs(t.Context()); err != nil || len(inputs) > 0 {
		t.Errorf("the inputs %v are left: %v", inputs, err)
	}

	publish(t, store, queued...)
	publish(t, store, message{0, store.Subject("jobs.run." + randomID() + ".state"), queued[len(queued)-1].Data})
	s.follow(service, s.submit(service, s.applying(agenttest.ConfigMap("conf", "new"))).ID, nil)
	jobs, err := service.List(t.Context(), s.caller, Filter{})
	if err != nil || len(jobs) != 2 || jobs[1].State != Succeeded || jobs[1].Attempts != 1 {
		t.Errorf("after copies of the first job: %+v, %v", jobs, err)
	}

	// The whole stream goes back to how it was, sequences too, and the agent starts afresh.
	stop()
	check(t, store.JetStream().DeleteStream(t.Context(), store.StreamName("JOBS")))
	service = s.open(store, Options{})
	publish(t, store, queued...)
	s.run(service)
	if ended := s.follow(service, first.ID, nil); !errors.Is(ended.Error, ErrRefused) || s.value("conf") != "new" {
		t.Errorf("got %+v, and the value %q", ended, s.value("conf"))
	}
}

type breakableDialer struct{ broken atomic.Bool }

func (d *breakableDialer) Dial(network, address string) (net.Conn, error) {
	if d.broken.Load() {
		return nil, errors.New("the network is cut")
	}
	return net.Dial(network, address)
}

func TestAReplicaThatWasCutOffWritesNothingWhenItWakes(t *testing.T) {
	s := newSite(t)
	url, network := agenttest.StartNATS(t, ""), &breakableDialer{}
	wake, wrote := make(chan struct{}), make(chan error, 1)
	cutOff := s.journal(journal.Options{URL: url, NATS: []nats.Option{nats.SetCustomDialer(network)}})
	sleeper := s.open(cutOff, Options{Runners: map[Type]Runner{
		"test": func(ctx context.Context, cluster *kube.Cluster, _ json.RawMessage, _ time.Time, progress op.Progress) (*rollout.Result, error) {
			progress(rollout.Event{Message: "asleep"})
			select {
			case <-wake:
			case <-t.Context().Done():
			}
			progress(rollout.Event{Message: "awake"})
			// As a paused process would, it writes before it has heard anything.
			wrote <- cluster.REST().Post().AbsPath("/api/v1/namespaces", s.namespace, "configmaps").SetHeader("Content-Type", "application/yaml").
				Body([]byte(agenttest.ConfigMap("late", 1))).Do(context.WithoutCancel(ctx)).Error()
			return &rollout.Result{Verdict: rollout.Failed}, nil
		},
	}})
	stopSleeper := s.run(sleeper)
	accepted, err := sleeper.SubmitTask(t.Context(), s.caller, Task{Type: "test", Namespace: s.namespace}, Submission{})
	check(t, err)
	s.follow(sleeper, accepted.ID, func(rollout.Event) bool { return true })
	network.broken.Store(true)
	check(t, cutOff.Conn().ForceReconnect())

	store := s.journal(journal.Options{URL: url})
	heir := s.open(store, Options{Runners: map[Type]Runner{
		"test": func(context.Context, *kube.Cluster, json.RawMessage, time.Time, func(rollout.Event)) (*rollout.Result, error) {
			return &rollout.Result{Verdict: rollout.Healthy}, nil
		},
	}})
	s.run(heir)
	if ended := s.follow(heir, accepted.ID, nil); ended.State != Succeeded || ended.Attempts != 2 {
		t.Fatalf("got %+v", ended)
	}
	before := len(dump(t, store))
	close(wake)
	network.broken.Store(false)
	if err := <-wrote; !errors.Is(err, journal.ErrOvertaken) || s.value("late") != "" {
		t.Errorf("the late write to the cluster gave %v", err)
	}
	sandboxtest.Eventually(t, "the replica to see the other's result", func() bool {
		ended, err := sleeper.Get(t.Context(), s.caller, accepted.ID)
		return err == nil && ended.State == Succeeded
	})
	stopSleeper()
	if len(dump(t, store)) != before {
		t.Error("the replica has stored more about a job that it had lost")
	}
}
