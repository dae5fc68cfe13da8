package syncer

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestUnusableSourceChangesNothing(t *testing.T) {
	s := newStage(t)
	r := s.start(func(o *Options) { o.Interval = 100 * time.Millisecond })
	r.awaitEvent(EventSourceProblem, "")
	good := s.commit(files{"landfall.yaml": file("a"), "a": "1"})
	r.awaitArrival(good)
	for _, test := range []struct{ content, problem string }{
		{"releases: {}", "no releases"},
		{file("a") + "relases: 1", "landfall.yaml:3"},
		{file("a", "missing"), "missing.yaml"},
		{gitserver.Deleted, "it has no landfall.yaml"},
	} {
		commit := s.commit(files{"landfall.yaml": test.content, "a": "2"})
		s.await("the problem of "+test.content, func() bool { return strings.Contains(r.status().Problem, short(commit)) })
		if status := r.status(); !strings.Contains(status.Problem, test.problem) || status.Commit != good || status.ProblemSince.IsZero() {
			t.Errorf("the status is %+v, want the problem %q", status, test.problem)
		}
		if state := s.state("a"); state.Phase() != syncstate.Synced || state.Applied.Commit != good {
			t.Errorf("the state is %+v", state)
		}
	}
	s.commit(files{"landfall.yaml": file("a"), "a.yaml": "# nothing\n"})
	if cause := s.awaitPhase("a", syncstate.Held).Attempt.Cause; !strings.Contains(cause, "no objects") {
		t.Errorf("the cause is %q", cause)
	}
	s.hasValue("a", "1")

	before, failed := r.said(EventSourceProblem, ""), metric(t, r.metrics.polls.WithLabelValues(pollUnreachable))
	s.git.Stop()
	s.await("three failed polls", func() bool { return metric(t, r.metrics.polls.WithLabelValues(pollUnreachable)) >= failed+3 })
	if told := r.said(EventSourceProblem, "") - before; told != 1 {
		t.Errorf("the outage was told %d times", told)
	}
	commit := s.git.Commit(files{"a.yaml": configMap("a", "3")})
	s.git.Restart()
	r.awaitArrival(commit)
	if status := r.status(); status.Problem != "" {
		t.Errorf("the status is %+v", status)
	}
}

func metric(t *testing.T, collector prometheus.Collector) float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector)
	value := sandboxtest.Must(registry.Gather())(t)[0].GetMetric()[0]
	return value.GetCounter().GetValue() + value.GetGauge().GetValue()
}

func TestEnvironmentsBranchIsFollowed(t *testing.T) {
	s := newStage(t)
	environments := file("a") + "environments: {production: {branch: production}}"
	promoted := s.commit(files{"landfall.yaml": environments, "a": "1"})
	s.git.Git("branch", "production", promoted)
	s.commit(files{"a": "2"})
	r := s.start()
	r.awaitArrival(promoted)
	if state := s.state("a"); state.Sync.Ref != "production" || state.Environment != "production" {
		t.Errorf("the state is %+v of %+v", state, state.Sync)
	}

	// A mistake on the default branch does not stop a fix, even after a restart.
	r.stop()
	s.commit(files{"landfall.yaml": "["})
	fix := s.git.CommitTo("production", "Fix", files{"a.yaml": configMap("a", "fixed")})
	s.start(func(o *Options) { o.Environment = "production" }).awaitArrival(fix)
	s.hasValue("a", "fixed")
}

func TestOnce(t *testing.T) {
	s := newStage(t)
	once := func() (Summary, error) { return s.replica(s.cluster).Once(t.Context()) }
	s.commit(files{"landfall.yaml": file("a", "b", "c, needs: [b]"), "a": "1", "b": "bad", "c": "1"})
	for run := range 2 {
		summary := sandboxtest.Must(once())(t)
		var states []syncstate.Phase
		for _, release := range summary.Releases {
			states = append(states, release.State)
			if release.IsBehind != (release.Name != "a") || (release.Result != nil) != (run == 0 && release.Name != "c") {
				t.Errorf("run %d left %+v", run, release)
			}
		}
		if !slices.Equal(states, []syncstate.Phase{syncstate.Synced, syncstate.Held, syncstate.Waiting}) {
			t.Errorf("run %d left the states %v", run, states)
		}
		s.hasValue("a", "1")
		s.edit("a", "value", "edited")
	}
	s.commit(files{"landfall.yaml": "["})
	if _, err := once(); !errors.Is(err, kube.ErrInvalid) {
		t.Errorf("an invalid commit gave %v", err)
	}
	s.hasValue("a", "1")
}

func TestEachCommitIsReportedOnce(t *testing.T) {
	s := newStage(t)
	var mu sync.Mutex
	var messages []string
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&message)
		mu.Lock()
		defer mu.Unlock()
		messages = append(messages, string(message))
	}))
	defer chat.Close()
	receiver := sandboxtest.Must(notify.ParseFlag("slack=" + chat.URL))(t)
	notifier := sandboxtest.Must(notify.New([]notify.Receiver{receiver}, notify.Options{}))(t)
	notifying := func(o *Options) { o.Notify = notifier }
	awaitReport := func(r *replica, commit string) string {
		s.await("the report of "+commit, func() bool { return r.status().Reported == commit })
		return short(commit)
	}

	good := s.commit(files{"landfall.yaml": file("a", "b"), "a": "1", "b": "1"})
	r := s.start(notifying)
	want := [][2]string{{awaitReport(r, good), "healthy"}}
	awaitReport(r, s.commit(files{"README.md": "words"}))
	want = append(want, [2]string{awaitReport(r, s.commit(files{"a": "bad", "b": "2"})), "held"})
	if held := metric(t, r.metrics.releases.WithLabelValues("held")); held != 1 || metric(t, r.metrics.lastFetch) == 0 {
		t.Errorf("the metrics count %v held releases", held)
	}
	r.stop()
	r = s.start(notifying)
	r.awaitEvent(EventRelease, "is held")
	awaitReport(r, s.commit(files{"README.md": "more words"}))
	want = append(want, [2]string{awaitReport(r, s.commit(files{"landfall.yaml": "relases: {}"})), "relases"})
	r.stop()
	r = s.start(notifying)
	r.awaitEvent(EventSourceProblem, "")

	// Of the tries, only the first and the one that ends well are reported.
	late := s.namespace + "-late"
	retried := s.commit(files{"landfall.yaml": file("a", "b", "c, createNamespace: false, namespace: "+late), "a": "1", "c": "1"})
	r.awaitEvent(EventRelease, "(try 3 failed)")
	s.sandbox.Kubectl(t, "", "create", "namespace", late)
	defer s.sandbox.Kubectl(t, "", "delete", "namespace", late, "--wait=false")
	r.awaitArrival(retried)
	r.stop()
	want = append(want, [2]string{short(retried), "retrying"}, [2]string{short(retried), "healthy"})

	mu.Lock()
	defer mu.Unlock()
	if len(messages) != len(want) {
		t.Fatalf("got %d messages, want %v:\n%s", len(messages), want, strings.Join(messages, "\n"))
	}
	for i, message := range messages {
		if !strings.Contains(message, want[i][0]) || !strings.Contains(message, want[i][1]) {
			t.Errorf("message %d lacks %v: %s", i, want[i], message)
		}
	}
}

func TestInputThatMayLoadLaterIsRetried(t *testing.T) {
	s := newStage(t)
	down := gitserver.Start(t, gitserver.Options{})
	down.Stop()
	encrypted := sandboxtest.Must(os.ReadFile("../../source/sops/testdata/encrypted/objects.yaml"))(t)
	s.commit(files{"a.yaml": string(encrypted), "landfall.yaml": file("a") + "  b: {chart: web, repo: " + down.URL + "}\n"})
	s.start()
	if cause := s.awaitPhase("a", syncstate.Retrying).Attempt.Cause; !strings.Contains(cause, "encrypted") {
		t.Errorf("the cause is %q", cause)
	}
	s.awaitPhase("b", syncstate.Retrying)
}
