package syncstate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func connect(t *testing.T) (cluster *kube.Cluster, kubectl func(stdin string, args ...string)) {
	t.Helper()
	t.Parallel()
	sandbox := sandboxtest.Shared(t)
	cluster = sandboxtest.Must(kube.Connect(sandbox.Config()))(t)
	t.Cleanup(cluster.Close)
	namespace := sandbox.Namespace(t)
	return cluster.InNamespace(namespace), func(stdin string, args ...string) { sandbox.Kubectl(t, stdin, append(args, "-n", namespace)...) }
}

func TestFormat1StillOpens(t *testing.T) {
	cluster, kubectl := connect(t)
	kubectl(string(sandboxtest.Must(os.ReadFile("testdata/format-1.yaml"))(t)), "create", "-f", "-")
	namespace, at := cluster.Namespace(), time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	sync := Sync{Name: "main", Namespace: "ops", URL: "https://git.example.com/shop.git", Ref: "main", Path: "deploy"}
	want := State{
		Release: "shop", Namespace: namespace, Sync: &sync, Environment: "staging", Failures: 3, Dropped: "ccc", NoRepair: true,
		Applied: &Applied{Input: Input{"sha256:1", "aaa"}, Content: "sha256:2", At: at},
		Attempt: &Attempt{
			Input: Input{"sha256:3", "bbb"}, Phase: Retrying, Cause: "no image", Since: at, Tries: 2, NextTry: at, MayPrune: true,
		},
		Suspension: &Suspension{By: "alice", Reason: "incident", At: at},
		Drift: []Drift{{
			Object: manifest.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"},
			Fields: []string{"spec.replicas"}, Deleted: true, By: []string{"kubectl"}, At: at, Outcome: Contested, Message: "again in 1m",
		}},
		Arrivals: []Arrival{{"aaa", at}},
	}
	history := sandboxtest.Must(record.ReadHistory(t.Context(), cluster, namespace, "shop"))(t)
	got := sandboxtest.Must(List(t.Context(), cluster, namespace))(t)
	got = append(got, sandboxtest.Must(Get(t.Context(), cluster, namespace, "shop"))(t))
	got = append(got, sandboxtest.Must(From(namespace, "shop", history.State))(t))
	if diff := cmp.Diff([]State{want, want, want}, got); diff != "" || len(history.Heads) > 0 {
		t.Errorf("the record has the heads %v, and the state is (-want +got):\n%s", history.Heads, diff)
	}
	wantStatus := Status{
		Sync: sync, Environment: "staging", Commit: "ccc", Problem: "no answer", ProblemSince: at, Arrivals: want.Arrivals,
		Obstacles: []Obstacle{{"shop", "db", "forbidden"}}, Namespaces: []string{"shop"}, Reported: "bbb", Requested: at,
	}
	status := sandboxtest.Must(GetStatus(t.Context(), cluster, Sync{Name: "main", Namespace: namespace}))(t)
	if diff := cmp.Diff(wantStatus, status); diff != "" {
		t.Errorf("the status (-want +got):\n%s", diff)
	}
}

func TestUpdatesAtTheSameTimeAreAllKept(t *testing.T) {
	cluster, _ := connect(t)
	var group errgroup.Group
	for i := range 8 {
		group.Go(func() error {
			_, err := Update(t.Context(), cluster, cluster.Namespace(), "shop", func(state *State) {
				state.Arrivals = append(state.Arrivals, Arrival{Commit: fmt.Sprint(i)})
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if state := sandboxtest.Must(Get(t.Context(), cluster, cluster.Namespace(), "shop"))(t); len(state.Arrivals) != 8 {
		t.Errorf("only %v are left", state.Arrivals)
	}
}

func TestTheLongestTextsFitAndAreNotWrittenTwice(t *testing.T) {
	cluster, _ := connect(t)
	long := strings.Repeat("<", 100_000) // JSON takes six bytes for each.
	names, arrivals := slices.Repeat([]string{long}, 50), slices.Repeat([]Arrival{{Commit: long}}, 500)
	version := func(change func(*State)) string {
		sandboxtest.Must(Update(t.Context(), cluster, cluster.Namespace(), "shop", change))(t)
		return sandboxtest.Must(kube.Get[corev1.Secret](t.Context(), cluster, "", "landfall-release.shop"))(t).ResourceVersion
	}
	first := version(func(state *State) {
		state.Environment, state.Attempt, state.Suspension = long, &Attempt{Cause: long}, &Suspension{By: long, Reason: long}
		state.Drift = slices.Repeat([]Drift{{Object: manifest.ID{Kind: "A", Name: "b"}, Fields: names, By: names, Message: long}}, 50)
		state.Arrivals = arrivals
	})
	if second := version(func(*State) {}); second != first {
		t.Error("a state that had not changed was written again")
	}
	sandboxtest.Must(UpdateStatus(t.Context(), cluster, Sync{Name: "main", Namespace: cluster.Namespace()}, func(status *Status) {
		status.Environment, status.Problem, status.Arrivals = long, long, arrivals
		status.Obstacles = slices.Repeat([]Obstacle{{Namespace: strings.Repeat("n", 63), Release: strings.Repeat("r", 63), Cause: long}}, 1000)
	}))(t)
}

func TestAStateThatCannotBeReadIsLeftAlone(t *testing.T) {
	cluster, kubectl := connect(t)
	namespace := cluster.Namespace()
	for release, c := range map[string]struct {
		annotation string
		want       error
	}{"newer": {"landfall.dev/format=2", record.ErrNewer}, "damaged": {"landfall.dev/state={", record.ErrDamaged}} {
		sandboxtest.Must(Update(t.Context(), cluster, namespace, release, func(state *State) { state.Dropped = "a" }))(t)
		kubectl("", "annotate", "--overwrite", "secret/landfall-release."+release, c.annotation)
		if _, err := Update(t.Context(), cluster, namespace, release, func(state *State) { state.Dropped = "b" }); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", release, err)
		}
	}
	sandboxtest.Must(Update(t.Context(), cluster, namespace, "sound", func(state *State) { state.Dropped = "a" }))(t)
	if states, err := List(t.Context(), cluster, namespace); len(states) != 1 || !errors.Is(err, record.ErrNewer) {
		t.Errorf("the list is %v, with the error %v", states, err)
	}
}

func TestEachStoredFailureIsCountedOnce(t *testing.T) {
	var state State
	attempt := func(digest string, phase Phase, tries int) func(*State) {
		return func(state *State) {
			*state = State{Attempt: &Attempt{Input: Input{Digest: digest}, Phase: phase, Tries: tries}}
		}
	}
	for i, step := range []struct {
		change func(*State)
		want   int
	}{
		{attempt("a", Progressing, 0), 0},
		{attempt("a", Retrying, 1), 1},
		{func(state *State) { state.Suspension = &Suspension{} }, 1},
		{attempt("a", Retrying, 2), 2},
		{attempt("a", Held, 2), 3},
		{(*State).Resume, 3},
		{attempt("a", Held, 1), 4},
		{attempt("b", Held, 1), 5},
		{attempt("c", PruneHeld, 0), 5},
	} {
		if edit(&state, step.change); state.Failures != step.want {
			t.Errorf("step %d: %d failures, want %d", i, state.Failures, step.want)
		}
	}
}
