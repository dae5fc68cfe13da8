package syncer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

func TestDecide(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	self := syncstate.Sync{Name: "shop", Namespace: "ops", URL: "https://example.com/shop"}
	type change = func(*facts)
	var (
		changed    = func(f *facts) { f.want.Digest = "new" }
		isNew      = func(f *facts) { f.state, f.deployed = syncstate.State{}, false }
		unfinished = func(f *facts) { f.unfinished = true }
		suspended  = func(f *facts) { f.state.Suspension = &syncstate.Suspension{} }
		left       = func(f *facts) { f.want = nil }
		dropped    = func(f *facts) { f.state.Dropped = "c1" }
		foreign    = func(f *facts) { f.state.Sync = &syncstate.Sync{Name: "other", Namespace: "ops"} }
		sourceDown = func(f *facts) { f.want, f.commit = nil, "" }
		dueIn      = func(wait time.Duration) change { return func(f *facts) { f.state.Attempt.NextTry = now.Add(wait) } }
		needs      = func(phase syncstate.Phase) change { return func(f *facts) { f.need = &need{name: "db", phase: phase} } }
		attempt    = func(phase syncstate.Phase, cause string) change {
			return func(f *facts) {
				f.state.Attempt = &syncstate.Attempt{Input: syncstate.Input{Digest: "new"}, Phase: phase, Cause: cause}
			}
		}
		held    = attempt(syncstate.Held, "it crashed")
		retried = attempt(syncstate.Retrying, "no image")
		waiting = attempt(syncstate.Waiting, "it needs db, which is held")
	)
	for _, test := range []struct {
		name    string
		changes []change
		action  action
		phase   syncstate.Phase
		cause   string
	}{
		{"unchanged", nil, rest, syncstate.Synced, ""},
		{"new", []change{isNew}, run, syncstate.Progressing, ""},
		{"changed", []change{changed}, run, syncstate.Progressing, ""},
		{"record gone", []change{func(f *facts) { f.deployed = false }}, run, syncstate.Progressing, ""},
		{"someone else's revision", []change{func(f *facts) { f.content = "theirs" }}, run, syncstate.Progressing, ""},
		{"a killed run, since reverted", []change{unfinished}, run, syncstate.Progressing, ""},
		{"a killed run", []change{changed, attempt(syncstate.Progressing, ""), unfinished}, run, syncstate.Progressing, ""},
		{"resumed", []change{func(f *facts) { f.resumed = true }}, run, syncstate.Progressing, ""},

		{"held", []change{changed, held}, rest, syncstate.Held, "it crashed"},
		{"held, with its rollback cut off", []change{changed, held, unfinished}, restore, syncstate.Held, "it crashed"},
		{"held, without rollbacks", []change{changed, held, unfinished, func(f *facts) { f.want.rollsBack = false }}, rest, syncstate.Held, ""},
		{"held, with nothing to undo", []change{changed, held, unfinished, func(f *facts) { f.isRestored = true }}, rest, syncstate.Held, ""},
		{"held, and changed again", []change{held, func(f *facts) { f.want.Digest = "newer" }}, run, syncstate.Progressing, ""},
		{"held, and reverted", []change{held}, run, syncstate.Progressing, ""},
		{"held at the last good input", []change{changed, held, func(f *facts) { f.state.Applied.Digest = "new" }}, rest, syncstate.Held, ""},
		{"over the prune limit", []change{changed, attempt(syncstate.PruneHeld, "")}, rest, syncstate.PruneHeld, ""},
		{"retry not due", []change{changed, retried, dueIn(time.Second)}, rest, syncstate.Retrying, "no image"},
		{"retry due", []change{changed, retried, dueIn(0)}, run, syncstate.Progressing, ""},

		{"suspended", []change{changed, suspended, unfinished}, rest, syncstate.Suspended, ""},
		{"suspended and deleted", []change{suspended, func(f *facts) { f.deployed = false }}, rest, syncstate.Suspended, ""},

		{"need under way", []change{isNew, needs(syncstate.Progressing)}, rest, syncstate.Progressing, ""},
		{
			"need slow", []change{changed, needs(syncstate.Progressing), func(f *facts) { f.need.isSlow = true }},
			markWaiting, syncstate.Progressing, "still rolling out",
		},
		{"need held", []change{changed, needs(syncstate.Held)}, markWaiting, syncstate.Waiting, "it needs db, which is held"},
		{"need held, and said so", []change{changed, waiting, needs(syncstate.Held)}, rest, syncstate.Waiting, ""},
		{"need held, and half way", []change{changed, waiting, needs(syncstate.Held), unfinished}, restore, syncstate.Waiting, ""},
		{
			"need held since the run was cut off", []change{changed, needs(syncstate.Held), unfinished, func(f *facts) { f.lastInput = "new" }},
			run, syncstate.Progressing, "",
		},
		{"need mended", []change{changed, waiting}, run, syncstate.Progressing, ""},
		{"need held, but unchanged", []change{needs(syncstate.Held)}, rest, syncstate.Synced, ""},
		{"need held, and reverted", []change{held, needs(syncstate.Held)}, run, syncstate.Progressing, ""},

		{"left the file", []change{left}, markDropped, syncstate.Orphaned, ""},
		{"left the file before", []change{left, dropped}, rest, syncstate.Orphaned, ""},
		{"came back", []change{dropped}, relabel, syncstate.Synced, ""},
		{"source down", []change{sourceDown, unfinished}, rest, syncstate.Synced, ""},
		{"source down, and held", []change{sourceDown, held}, rest, syncstate.Held, "it crashed"},

		{"another sync's", []change{changed, foreign}, rest, Blocked, "kept by sync ops/other"},
		{"another sync's, and not in the file", []change{left, foreign}, rest, "", ""},
		{"let go by another sync", []change{foreign, dropped}, relabel, syncstate.Synced, ""},
		{"made by deploy", []change{func(f *facts) { f.state.Sync = nil }}, relabel, syncstate.Synced, ""},
		{"made by apply", []change{func(f *facts) { f.state = syncstate.State{} }}, run, syncstate.Progressing, ""},
		{"another ref", []change{func(f *facts) { f.self.Ref = "v2" }}, relabel, syncstate.Synced, ""},
		{"repair turned off", []change{func(f *facts) { f.want.repair = false }}, relabel, syncstate.Synced, ""},
		{"unreadable", []change{changed, func(f *facts) { f.unreadable = errors.New("forbidden") }}, rest, Blocked, "forbidden"},
	} {
		t.Run(test.name, func(t *testing.T) {
			input := syncstate.Input{Digest: "old"}
			f := facts{
				now: now, self: self, commit: "c2", want: &want{Input: input, repair: true, rollsBack: true}, deployed: true, content: "ours",
				state: syncstate.State{Sync: new(self), Applied: &syncstate.Applied{Input: input, Content: "ours"}},
			}
			for _, change := range test.changes {
				change(&f)
			}
			got := decide(f)
			if got.action != test.action || got.phase != test.phase || !strings.Contains(got.cause, test.cause) {
				t.Errorf("got %+v; want action %d, phase %q and cause %q", got, test.action, test.phase, test.cause)
			}
			if got.at.IsZero() == (got.phase == syncstate.Retrying) {
				t.Errorf("the next decision is at %v", got.at)
			}
		})
	}
}

func TestDefaultName(t *testing.T) {
	base := Options{URL: "https://example.com/team/Shop.git", Path: "paris", Environment: "production"}
	// States store the name, so a change of the rule would take every release from its sync.
	const want = "shop-production-5733b7b3"
	for _, same := range []Options{
		base,
		{URL: "https://ada:token@example.com/team/Shop/", Path: "paris", Environment: "production", Ref: "v2"},
	} {
		if got := same.defaultName(); got != want {
			t.Errorf("%+v is named %s, want %s", same, got, want)
		}
	}
	names := map[string]bool{want: true}
	for _, other := range []Options{
		{URL: "https://example.com/other/Shop.git", Path: "paris", Environment: "production"},
		{URL: base.URL, Path: "tokyo", Environment: "production"},
		{URL: base.URL, Path: "paris"},
		{URL: "https://example.com/" + strings.Repeat("ü_", 80), Environment: strings.Repeat("e", 70)},
	} {
		other.Name = other.defaultName()
		if err := other.Validate(); err != nil || names[other.Name] {
			t.Errorf("the name %s is taken or invalid: %v", other.Name, err)
		}
		names[other.Name] = true
	}
}
