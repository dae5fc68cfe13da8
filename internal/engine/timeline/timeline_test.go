package timeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

func in(phase string) rollout.Event { return rollout.Event{Type: rollout.EventInfo, Phase: phase} }

func hook(phase, name string, state health.State) rollout.Event {
	id := manifest.ID{Kind: "Pod", Name: name}
	if name == "conf" {
		id.Kind = "ConfigMap"
	}
	event := rollout.Event{Type: rollout.EventHealth, Phase: phase, Hook: "any", Object: id, Health: state}
	if state == "" {
		event.Type = rollout.EventAction
	}
	return event
}

func canary(verdict rollout.Verdict) rollout.Event {
	return rollout.Event{Type: rollout.EventInfo, Phase: "step", Canary: &rollout.CanaryStep{Verdict: verdict}}
}

func fold(events ...rollout.Event) *Timeline {
	var t Timeline
	for i, event := range events {
		event.Time = time.Unix(int64(i+1), 0)
		t.Add(event)
	}
	return &t
}

func TestTheVerdictGoesToThePhaseThatEarnedIt(t *testing.T) {
	rollingBack := rollout.Event{Type: rollout.EventRollback, Phase: "wave 1", Result: &rollout.Result{Verdict: rollout.Timeout}}
	for name, test := range map[string]struct {
		events []rollout.Event
		end    rollout.Verdict
		want   string
	}{
		"no event": {nil, rollout.Failed, ""},
		"waves":    {[]rollout.Event{in(""), in("wave 0"), in("wave 0"), in("wave 1")}, rollout.Failed, "wave 0 healthy; wave 1 failed"},
		"hooks": {
			[]rollout.Event{hook("pre", "conf", ""), hook("pre", "a", ""), hook("pre", "a", health.Progressing), hook("pre", "a", health.Failed)},
			rollout.Failed, "pre failed conf=healthy a=failed",
		},
		"a failure's hook passes": {
			[]rollout.Event{in(Rollout), hook(FailureHooks, "a", health.Healthy)},
			rollout.Failed, "rollout failed; on-failure hooks healthy a=healthy",
		},
		"a failure's hook does not end": {
			[]rollout.Event{in(Rollout), hook(FailureHooks, "a", "")},
			rollout.Failed, "rollout failed; on-failure hooks failed a=progressing",
		},
		"a canary's step has its own verdict": {
			[]rollout.Event{canary(rollout.Progressing), canary(rollout.Timeout), in("step"), in("prune")},
			rollout.Healthy, "step timeout; prune healthy",
		},
		"a rollback": {
			[]rollout.Event{in("wave 1"), rollingBack, in(""), in(Rollout), in("prune")},
			rollout.Healthy, "wave 1 timeout; rollback healthy; rollback: prune healthy",
		},
		"a second attempt": {[]rollout.Event{in("wave 1"), in(""), in("wave 0")}, rollout.Healthy, "wave 1 unknown; wave 0 healthy"},
	} {
		run := fold(test.events...)
		run.End(time.Unix(100, 0), test.end)
		var phases []string
		for _, phase := range run.ForRecord() {
			text := fmt.Sprint(phase.Name, " ", phase.Verdict)
			for _, hook := range phase.Hooks {
				text += fmt.Sprint(" ", hook.ID.Name, "=", hook.Health)
			}
			phases = append(phases, text)
		}
		if got := strings.Join(phases, "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTheLockHasTheLatestPhasesAndNoNotes(t *testing.T) {
	var events []rollout.Event
	for wave := range 5000 {
		events = append(events, in(fmt.Sprint("wave ", wave)))
	}
	for range 3 * mostNotes {
		events = append(events, rollout.Event{Type: rollout.EventInfo, Phase: Checks, Message: "the server's answer"})
	}
	run := fold(events...)
	text := run.ForLock()
	phases := FromLock(text)
	if len(text) > 2*mostBytes || len(phases) < 100 || phases[len(phases)-1].Name != Checks || strings.Contains(text, "answer") {
		t.Errorf("the lock has %d phases in %d bytes, ending in %s", len(phases), len(text), text[len(text)-200:])
	}
	if stored := run.ForRecord(); len(stored[len(stored)-1].Notes) != mostNotes {
		t.Errorf("the record has %d notes", len(stored[len(stored)-1].Notes))
	}
	if got := FromLock(`[{"name": "cut`); got != nil {
		t.Errorf("a damaged text gave %v", got)
	}
}
