package deploy

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

func TestOnlyKeepsTheOrderThroughWhatItLeavesOut(t *testing.T) {
	environment := project.Environment{Releases: []project.Release{
		{Name: "db"}, {Name: "cache"}, {Name: "api", Needs: []string{"db", "cache"}}, {Name: "web", Needs: []string{"api"}},
	}}
	plan, err := NewPlan(&project.Project{}, environment, []string{"web", "db"})
	if err != nil {
		t.Fatal(err)
	}
	if len(plan.steps) != 2 || plan.steps[1].Name != "web" || !slices.Equal(plan.steps[1].needs, []int{0}) {
		t.Errorf("got %+v", plan.steps)
	}
}

func TestAClusterThatIsDownStopsTheLaterOnesUnlessNothingIsWritten(t *testing.T) {
	environment := project.Environment{Contexts: []string{"paris", "tokyo"}, Releases: []project.Release{{Name: "web"}}}
	plan, _ := NewPlan(&project.Project{}, environment, nil)
	for mode, want := range map[Mode][]string{Write: {"paris"}, DryRun: {"paris", "tokyo"}} {
		var asked []string
		outcomes := plan.Run(t.Context(), Options{Mode: mode, Connect: func(_ context.Context, name string) (*kube.Cluster, error) {
			asked = append(asked, name)
			return nil, kube.ErrUnreachable
		}})
		if !slices.Equal(asked, want) || len(outcomes) != 2 || outcomes[0].Err == nil || outcomes[1].Succeeded() {
			t.Errorf("mode %d asked %q, and gave %+v", mode, asked, outcomes)
		}
	}
}

func TestWhatAGoodVerdictStores(t *testing.T) {
	var state syncstate.State
	for i, test := range []struct {
		environment, digest, commit string
		isNewRevision               bool
		// want is the commit and the time of Applied, and the number of arrivals.
		want string
	}{
		{"staging", "one", "a", true, "a 0 1"},
		{"staging", "one", "a", false, "a 0 1"},
		{"staging", "one", "b", false, "a 0 2"},
		{"staging", "one", "b", true, "b 3 2"},
		{"staging", "two", "", true, " 4 2"},
		{"production", "two", "c", false, "c 5 1"},
	} {
		input := syncstate.Input{Digest: test.digest, Commit: test.commit}
		arrival{environment: test.environment, input: input, isNewRevision: test.isNewRevision, at: time.Unix(int64(i), 0)}.note(&state)
		if got := fmt.Sprintf("%s %d %d", state.Applied.Commit, state.Applied.At.Unix(), len(state.Arrivals)); got != test.want {
			t.Errorf("deploy %d: %q, want %q", i, got, test.want)
		}
	}
}
