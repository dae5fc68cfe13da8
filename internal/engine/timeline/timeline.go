// Package timeline folds a run's progress events into its phases: hooks, waves, a canary's steps, and checks.
//
// A run keeps its timeline on its lock while it is under way, and in its revision afterwards. So anybody who may read the
// release can follow a run, wherever that was started.
package timeline

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Names of phases that are treated apart. They are stored, so they must not change.
const (
	// Rollout is the only wave of a run that has no others.
	Rollout = "rollout"
	// Checks holds the bake too.
	Checks       = "checks"
	FailureHooks = "on-failure hooks"
	rollback     = "rollback"
)

const (
	mostNotes = 20
	// mostBytes bounds a stored timeline. An object's annotations may have 256 KiB in all.
	mostBytes = 32 << 10
)

// Phase is one part of a run.
type Phase struct {
	// Name is empty for what a run does outside its phases, such as to wait for its lock.
	Name  string    `json:"name"`
	Began time.Time `json:"began"`
	// Ended is zero, and the Verdict progressing, until the phase is over.
	Ended   time.Time           `json:"ended,omitzero"`
	Verdict rollout.Verdict     `json:"verdict"`
	Hooks   []Hook              `json:"hooks,omitempty"`
	Canary  *rollout.CanaryStep `json:"canary,omitempty"`
	// Notes are what the checks last reported.
	Notes []string `json:"notes,omitempty"`
}

// Hook is one that a phase has started.
type Hook struct {
	ID     manifest.ID  `json:"id"`
	Health health.State `json:"health"`
}

// Timeline is the phases of a run so far. The zero value has none.
type Timeline struct {
	Phases      []Phase
	rollingBack bool
}

// Add takes the run's next event, which then belongs to the last of the phases.
func (t *Timeline) Add(event rollout.Event) {
	name := event.Phase
	// A run goes on to its next phase only if the one before has passed, unless it goes on to deal with a failure.
	before := rollout.Healthy
	switch {
	case event.Type == rollout.EventRollback:
		t.rollingBack, name, before = true, "", rollout.Failed
		if event.Result != nil {
			before = event.Result.Verdict
		}
	case name == FailureHooks:
		before = rollout.Failed
	case name == "":
		before = rollout.Unknown // The run was cut off, and has started again.
	}
	if t.rollingBack {
		name = ofRollback(name)
	}
	if len(t.Phases) == 0 || t.last().Name != name {
		t.End(event.Time, before)
		t.Phases = append(t.Phases, Phase{Name: name, Began: event.Time, Verdict: rollout.Progressing})
	}
	t.last().add(event)
}

func ofRollback(name string) string {
	if name == "" || name == Rollout {
		return rollback
	}
	return rollback + ": " + name
}

func (t *Timeline) last() *Phase { return &t.Phases[len(t.Phases)-1] }

// End gives the run's verdict to the phase that is under way, if there is one.
func (t *Timeline) End(at time.Time, verdict rollout.Verdict) {
	if len(t.Phases) == 0 || !t.last().Ended.IsZero() {
		return
	}
	p := t.last()
	// These hooks run because the verdict is bad, so that says nothing of them.
	if p.Name == FailureHooks {
		verdict = rollout.Healthy
		if slices.ContainsFunc(p.Hooks, func(hook Hook) bool { return hook.Health != health.Healthy }) {
			verdict = rollout.Failed
		}
	}
	p.Ended, p.Verdict = at, verdict
}

func (p *Phase) add(event rollout.Event) {
	switch {
	case event.Canary != nil:
		p.Canary = event.Canary
		if event.Canary.Verdict != rollout.Progressing {
			p.Ended, p.Verdict = event.Time, event.Canary.Verdict
		}
	case event.Hook != "":
		p.addHook(event)
	case event.Phase == Checks && event.Type == rollout.EventInfo:
		p.Notes = append(p.Notes[max(0, len(p.Notes)+1-mostNotes):], event.String())
	}
}

// addHook takes a hook to be done once it is written, unless it is one that runs.
func (p *Phase) addHook(event rollout.Event) {
	i := slices.IndexFunc(p.Hooks, func(hook Hook) bool { return hook.ID == event.Object })
	if i < 0 {
		state := health.Healthy
		if kind := event.Object.GroupKind(); kind == kinds.Job || kind == kinds.Pod {
			state = health.Progressing
		}
		i, p.Hooks = len(p.Hooks), append(p.Hooks, Hook{ID: event.Object, Health: state})
	}
	if event.Type == rollout.EventHealth {
		p.Hooks[i].Health = event.Health
	}
}

// ForRecord returns a copy of the named phases. If they are too many to store, the earliest are left out.
func (t *Timeline) ForRecord() []Phase {
	var kept []Phase
	room := mostBytes
	for _, p := range slices.Backward(t.Phases) {
		if p.Name == "" {
			continue
		}
		text, _ := json.Marshal(p) // a phase is plain data
		if room -= len(text); room < 0 {
			break
		}
		p.Hooks, p.Notes = slices.Clone(p.Hooks), slices.Clone(p.Notes)
		kept = append(kept, p)
	}
	slices.Reverse(kept)
	return kept
}

// ForLock returns the phases as text. It has no notes, since those can quote a server's answers, and more people may read
// a Lease than a record.
func (t *Timeline) ForLock() string {
	phases := t.ForRecord()
	for i := range phases {
		phases[i].Notes = nil
	}
	text, _ := json.Marshal(phases) // phases are plain data
	return string(text)
}

// FromLock reads what [Timeline.ForLock] wrote. Any other text gives no phases.
func FromLock(text string) []Phase {
	var phases []Phase
	if json.Unmarshal([]byte(text), &phases) != nil {
		return nil
	}
	return phases
}
