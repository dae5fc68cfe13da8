package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// receiver is a webhook that drops repeats by their id, as a consumer of the feed does.
type receiver struct {
	mu      sync.Mutex
	ids     map[string]bool
	values  map[string][]string        // by ConfigMap, in order
	results map[string]map[string]bool // by job, every text that was sent
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	event := gjson.ParseBytes(body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if id := event.Get("subject").String(); event.Get("type").String() == job.EventEnded {
		if r.results[id] == nil {
			r.results[id] = map[string]bool{}
		}
		r.results[id][event.Get("data").Raw] = true
	} else if name := event.Get("data.object.metadata.name").String(); name != "" && !r.ids[event.Get("id").String()] {
		r.ids[event.Get("id").String()], r.values[name] = true, append(r.values[name], event.Get("data.object.data.value").String())
	}
}

func (r *receiver) count() (results, changes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.results), len(r.ids)
}

func TestThreeAgentsOnThreeServersLoseNothingWhenKilled(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	const targets, rounds, held = 20, 10, 7
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	token := agenttest.NewAccount(t, cluster, namespace).Token
	heard := &receiver{ids: map[string]bool{}, values: map[string][]string{}, results: map[string]map[string]bool{}}
	hook := httptest.NewServer(heard)
	t.Cleanup(hook.Close)
	config := writeFile(t, "feed.yaml",
		fmt.Sprintf("watches:\n- {kind: configmaps, prefix: t-, namespaces: [%s]}\nsinks:\n- {url: %q, jobs: true}\n", namespace, hook.URL))
	url, servers := agenttest.StartNATSCluster(t)
	var store *journal.Journal
	sandboxtest.Eventually(t, "the NATS servers to form a cluster", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		var err error
		store, err = journal.Open(ctx, journal.Options{URL: url, Replicas: 3})
		return err == nil
	})
	t.Cleanup(store.Close)
	start := func() *agenttest.Agent {
		return agenttest.StartAgent(t, cluster, namespace, nil, "--nats", url, "--nats-replicas", "3", "--config", config, "--max-running", "3")
	}
	agents := []*agenttest.Agent{start()}
	agents[0].Await(t, "running the feed")
	agents = append(agents, start(), start())

	// The first jobs wait for their releases' locks. There are more than two agents can run, so each agent has some.
	var locks []*lease.Lock
	admin := agenttest.Connect(t, cluster, namespace)
	for i := range held {
		lock, err := lease.Acquire(t.Context(), admin, namespace, fmt.Sprint("landfall.r-", i), func(string) {})
		check(t, err)
		t.Cleanup(func() { lock.Release(time.Minute) })
		locks = append(locks, lock)
	}
	var ids []string
	submitRound := func(round int) {
		for target := range targets {
			spec := applying(namespace, "", agenttest.ConfigMap(fmt.Sprint("t-", target), round))
			if target < held {
				spec.Release = fmt.Sprint("r-", target)
			}
			turn := target
			sandboxtest.Eventually(t, "an agent to accept the job", func() bool {
				turn++
				response, err := api{t, agents[turn%len(agents)].URL, token}.open("POST", "/api/v1/jobs", spec,
					"Idempotency-Key", fmt.Sprint(target, "/", round))
				if err != nil {
					return false
				}
				defer func() { _ = response.Body.Close() }()
				var accepted job.Job
				if response.StatusCode != http.StatusAccepted || json.NewDecoder(response.Body).Decode(&accepted) != nil {
					return false
				}
				ids = append(ids, accepted.ID)
				return true
			})
		}
	}
	for round := range 4 {
		submitRound(round)
	}
	// Reads can fail while the servers elect a leader.
	list := func(query string) (jobs []job.Job) {
		sandboxtest.Eventually(t, "a list of jobs", func() bool {
			status, answer := api{t, agents[1].URL, token}.call("GET", "/api/v1/jobs?"+query, nil)
			if status == http.StatusOK {
				jobs = decode[struct{ Jobs []job.Job }](t, answer).Jobs
			}
			return status == http.StatusOK
		})
		return jobs
	}
	streamInfo := func(options ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo) {
		sandboxtest.Eventually(t, "the jobs' stream to have a leader", func() bool {
			stream, err := store.JetStream().Stream(t.Context(), store.StreamName("JOBS"))
			if err == nil {
				info, err = stream.Info(t.Context(), options...)
			}
			return err == nil && info.Cluster.Leader != ""
		})
		return info
	}
	sandboxtest.Eventually(t, "the held jobs to run", func() bool {
		running := list("state=running")
		return len(slices.DeleteFunc(running, func(j job.Job) bool { return !strings.HasPrefix(j.Target, "release/") })) == held
	})

	agents[0].Kill()
	killed := time.Now()
	for _, lock := range locks {
		lock.Release(time.Minute)
	}
	submitRound(4)
	agents = append(agents[1:], start())
	sandboxtest.Eventually(t, "a standby to take the feed", func() bool {
		return slices.ContainsFunc(agents, func(a *agenttest.Agent) bool { return strings.Contains(a.Output(), "running the feed") })
	})
	t.Logf("a standby ran the feed %s after the kill", time.Since(killed).Round(time.Second))
	submitRound(5)
	submitRound(6)
	servers[streamInfo().Cluster.Leader].Kill()
	submitRound(7)
	submitRound(8)
	agents[0].Kill()
	submitRound(9)

	sandboxtest.Eventually(t, "every result and change to reach the sink", func() bool {
		results, changes := heard.count()
		return results >= targets*rounds && changes >= targets*rounds
	})
	var listed []job.Job
	sandboxtest.Eventually(t, "every job to be listed as ended", func() bool {
		listed = list("limit=1000")
		return !slices.ContainsFunc(listed, func(j job.Job) bool { return !j.State.IsFinal() })
	})
	info := streamInfo(jetstream.WithSubjectFilter(store.Subject("jobs.run.*.outcome")))
	heard.mu.Lock()
	defer heard.mu.Unlock()
	resumed := 0
	for _, j := range listed {
		stored := info.State.Subjects[store.Subject("jobs.run."+j.ID+".outcome")]
		if !slices.Contains(ids, j.ID) || j.State != job.Succeeded || stored != 1 || len(heard.results[j.ID]) != 1 {
			t.Errorf("job %+v has %d stored results, and the sink got %v", j, stored, heard.results[j.ID])
		}
		resumed += min(j.Attempts-1, 1)
	}
	t.Logf("%d jobs were taken up again", resumed)
	if len(listed) != targets*rounds || resumed == 0 {
		t.Errorf("%d jobs are listed, and %d were cut off", len(listed), resumed)
	}
	for name, values := range heard.values {
		if got := strings.Join(values, ""); got != "0123456789" {
			t.Errorf("the feed has the values %s for %s", got, name)
		}
	}
}
