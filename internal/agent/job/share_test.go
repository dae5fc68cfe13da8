package job

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestTheDefaultShare(t *testing.T) {
	t.Parallel()
	// The shares are those of an agent alone, and of a replica.
	shares := map[int][2]int{1: {1, 1}, 2: {1, 2}, 3: {2, 3}, 4: {3, 3}, 8: {6, 6}, DefaultConcurrency: {12, 12}, 100: {75, 75}}
	for places, want := range shares {
		if got := [2]int{defaultShare(places, false), defaultShare(places, true)}; got != want {
			t.Errorf("of %d places: got %d, want %d", places, got, want)
		}
	}
}

// queueOf makes a job of each word, whose first letter is its submitter.
func queueOf(words string) (jobs []indexed) {
	for word := range strings.FieldsSeq(words) {
		jobs = append(jobs, indexed{status: status{Job: Job{ID: word}, Owner: word[:1]}})
	}
	return jobs
}

func TestWhichJobsStart(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		name, ready string
		loads       map[string]load
		free, share int
		want        string
	}{
		{"one submitter leaves a place free", "a1 a2 a3 a4", map[string]load{}, 4, 3, "a1 a2 a3"},
		{"another takes that place", "a4 b1", map[string]load{"a": {3, 3}}, 1, 3, "b1"},
		{"a single place goes to the oldest", "a1 b1", map[string]load{}, 1, 1, "a1"},
		{"submitters take turns", "a1 a2 a3 b1 b2", map[string]load{}, 4, 3, "a1 b1 a2 b2"},
		{"jobs on other replicas count for the order", "a1 b1", map[string]load{"a": {0, 5}}, 1, 3, "b1"},
		{"jobs on other replicas do not count for the share", "a1 a2", map[string]load{"a": {0, 5}}, 4, 3, "a1 a2"},
		{"a share above the places bounds nothing", "a1 a2 a3", map[string]load{}, 2, 9, "a1 a2"},
		{"no place is free", "a1", map[string]load{}, 0, 3, ""},
	} {
		var ids []string
		for _, job := range choose(queueOf(row.ready), row.loads, row.free, row.share) {
			ids = append(ids, job.Job.ID)
		}
		if got := strings.Join(ids, " "); got != row.want {
			t.Errorf("%s: got %q, want %q", row.name, got, row.want)
		}
	}
}

func TestNoShareIsPassedAndNoPlaceIsWasted(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		free, share, words, loads := random.IntN(8), 1+random.IntN(5), "", map[string]load{}
		for _, owner := range []string{"a", "b", "c"} {
			here := random.IntN(share + 1)
			loads[owner] = load{here, here + random.IntN(3)}
		}
		for i := range random.IntN(12) {
			words += fmt.Sprintf(" %c%02d", 'a'+random.IntN(3), i)
		}
		possible := 0
		for owner, own := range loads {
			possible += min(strings.Count(words, owner), share-own.here)
		}
		chosen := choose(queueOf(words), maps.Clone(loads), free, share)
		started, newest := map[string]int{}, map[string]string{}
		for _, job := range chosen {
			started[job.Owner]++
			if started[job.Owner]+loads[job.Owner].here > share || job.Job.ID < newest[job.Owner] {
				t.Fatalf("%s of%s is past a share of %d, or out of turn, with %v", job.Job.ID, words, share, loads)
			}
			newest[job.Owner] = job.Job.ID
		}
		if len(chosen) != min(free, possible) {
			t.Fatalf("%d of%s start in %d places, with a share of %d and %v", len(chosen), words, free, share, loads)
		}
	}
}

func TestOneSubmittersSlowJobsDoNotHoldUpAnother(t *testing.T) {
	s := newSite(t)
	other, err := access.NewAuthority(s.cluster, nil).As(access.Identity{Name: "other"})
	check(t, err)
	for _, row := range []struct {
		options Options
		want    int
	}{
		{Options{Concurrency: 4}, 3},
		{Options{Concurrency: 2}, 1},
		{Options{Concurrency: 4, Share: 2}, 2},
		{Options{Concurrency: 1}, 1},
		{Options{Concurrency: 4, Local: true}, 4},
	} {
		finish := make(chan struct{})
		task := func(ctx context.Context, _ *kube.Cluster, payload json.RawMessage, _ time.Time, _ op.Progress) (*rollout.Result, error) {
			if string(payload) == `"slow"` {
				select {
				case <-finish:
				case <-ctx.Done():
				}
			}
			return &rollout.Result{Verdict: rollout.Healthy}, nil
		}
		row.options.Runners = map[Type]Runner{"task": task}
		service := s.open(s.journal(journal.Options{Dir: t.TempDir()}), row.options)
		submit := func(caller *access.Caller, payload string) {
			_, err := service.SubmitTask(t.Context(), caller, Task{Type: "task", Payload: json.RawMessage(payload)}, Submission{})
			check(t, err)
		}
		count := func(caller *access.Caller, state State) int {
			jobs, err := service.List(t.Context(), caller, Filter{State: state})
			check(t, err)
			return len(jobs)
		}
		for range 5 {
			submit(s.caller, `"slow"`)
		}
		stop := s.run(service)
		sandboxtest.Eventually(t, "the slow jobs to run", func() bool { return count(s.caller, Running) >= row.want })
		submit(other, `"quick"`)
		if row.want < row.options.Concurrency {
			sandboxtest.Eventually(t, "the other submitter's job", func() bool { return count(other, Succeeded) == 1 })
		}
		if running := count(s.caller, Running); running != row.want {
			t.Errorf("%d jobs of one submitter run in %d places, want %d", running, row.options.Concurrency, row.want)
		}
		close(finish)
		sandboxtest.Eventually(t, "all jobs", func() bool { return count(s.caller, Succeeded)+count(other, Succeeded) == 6 })
		stop()
	}
}
