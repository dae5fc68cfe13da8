package syncer

import (
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// Blocked is the phase of a release whose state the sync cannot read, or that another sync keeps. It is never stored in
// the state: the sync's status has the cause.
const Blocked syncstate.Phase = "blocked"

// facts are all that the next step of a release depends on, while no run of it is under way.
type facts struct {
	now time.Time
	// self is this sync, as a release's state should name it.
	self        syncstate.Sync
	environment string
	// commit is the newest valid one. It is empty until the source has given one.
	commit string
	// want is nil if that commit does not have the release.
	want *want

	state syncstate.State
	// unreadable says why the state or the record cannot be known.
	unreadable error
	// deployed is set if the record has a good revision, and content is the digest of that.
	deployed bool
	content  string
	// unfinished is set if the last run, or its rollback, has no verdict.
	unfinished bool
	// lastInput is the one that a sync made that run for.
	lastInput string
	// isRestored is set if a restore has found nothing to undo in that run, as when a person had started it.
	isRestored bool
	// resumed is set from a resume until the next run.
	resumed bool
	// need is the first of the releases that this one needs, directly or not, which is not at its input.
	need *need
}

// want is what the source says of a release.
type want struct {
	syncstate.Input
	repair, rollsBack bool
}

type need struct {
	name  string
	phase syncstate.Phase
	// isSlow is set if a need that is progressing has been so for a while.
	isSlow bool
}

type action int

const (
	rest action = iota
	// run applies the input.
	run
	// restore returns a release that was left half way to its last good revision.
	restore
	// markWaiting, markDropped and relabel only write the state.
	markWaiting
	markDropped
	relabel
)

type decision struct {
	action action
	// phase is the release's once the action has begun. It is empty for one that is none of this sync's business.
	phase syncstate.Phase
	cause string
	// at is when to decide again, though nothing has changed.
	at time.Time
}

// decide says what should happen to a release now.
func decide(f facts) decision {
	state := f.state
	switch {
	case f.want == nil && (f.unreadable != nil || !isKeptBy(state, f.self)):
		return decision{}
	case f.want == nil && f.commit != "" && state.Dropped == "":
		return decision{action: markDropped, phase: syncstate.Orphaned}
	case f.want == nil && state.Attempt != nil:
		return decision{phase: state.Phase(), cause: state.Attempt.Cause}
	case f.want == nil:
		return decision{phase: state.Phase()}
	case f.unreadable != nil:
		return decision{phase: Blocked, cause: f.unreadable.Error()}
	case !isFreeFor(state, f.self):
		const format = "it is kept by sync %s/%s of %s; take it out of that sync's landfall.yaml to move it here"
		return decision{phase: Blocked, cause: fmt.Sprintf(format, state.Sync.Namespace, state.Sync.Name, state.Sync.URL)}
	}
	d := decideInput(f)
	isLabelled := state.Sync != nil && *state.Sync == f.self && state.Environment == f.environment &&
		state.Dropped == "" && state.NoRepair != f.want.repair
	// A release that waits for its first turn gets no state yet, since its run writes one.
	if d.action == rest && !isLabelled && d.phase != syncstate.Progressing {
		d.action = relabel
	}
	return d
}

// decideInput is for a release that the source has, and that this sync may write.
func decideInput(f facts) decision {
	attempt := f.attempt()
	switch {
	case f.state.Suspension != nil:
		return decision{phase: syncstate.Suspended}
	case f.isAtInput() && f.state.Attempt == nil && !f.resumed:
		return decision{phase: syncstate.Synced}
	case attempt.Phase == syncstate.Held || attempt.Phase == syncstate.PruneHeld:
		return f.stay(decision{phase: attempt.Phase, cause: attempt.Cause})
	case attempt.Phase == syncstate.Retrying && f.now.Before(attempt.NextTry):
		return f.stay(decision{phase: attempt.Phase, cause: attempt.Cause, at: attempt.NextTry})
	case f.need == nil:
		return decision{action: run, phase: syncstate.Progressing}
	case f.unfinished && f.lastInput == f.want.Digest:
		// The run had begun before its need changed. To undo it and start again later would run its hooks twice.
		return decision{action: run, phase: syncstate.Progressing}
	case f.need.phase != syncstate.Progressing && f.isLastGoodInput() && f.deployed:
		// This input has run beside whatever the need is held at, so going back to it does not have to wait.
		return decision{action: run, phase: syncstate.Progressing}
	case f.need.phase == syncstate.Progressing && !f.need.isSlow:
		return decision{phase: syncstate.Progressing}
	}
	d := decision{phase: syncstate.Waiting, cause: fmt.Sprintf("it needs %s, which is %s", f.need.name, inWords(f.need.phase))}
	if f.need.phase == syncstate.Progressing {
		d.phase = syncstate.Progressing
	}
	switch {
	case attempt.Phase != syncstate.Waiting || attempt.Cause != d.cause:
		d.action = markWaiting
	case d.phase == syncstate.Waiting:
		d = f.stay(d)
	}
	return d
}

// stay keeps a release whose input is not run at its last good revision.
func (f facts) stay(d decision) decision {
	if f.unfinished && !f.isRestored && f.want.rollsBack {
		d.action = restore
	}
	return d
}

// attempt is zero unless the state's attempt is of the wanted input.
func (f facts) attempt() syncstate.Attempt { return attemptAt(f.state, f.want.Digest) }

func attemptAt(state syncstate.State, digest string) syncstate.Attempt {
	if state.Attempt == nil || state.Attempt.Digest != digest {
		return syncstate.Attempt{}
	}
	return *state.Attempt
}

func (f facts) isLastGoodInput() bool {
	return f.state.Applied != nil && f.state.Applied.Digest == f.want.Digest
}

// isAtInput reports whether the release runs what the source says, whatever else its state notes.
func (f facts) isAtInput() bool {
	return f.want != nil && f.isLastGoodInput() && f.deployed && f.content == f.state.Applied.Content && !f.unfinished
}

// isAbandoned reports whether the last run was this sync's, and has no verdict. It may have been killed in a canary.
func (f facts) isAbandoned() bool {
	return f.unfinished && f.lastInput != "" && f.unreadable == nil && isKeptBy(f.state, f.self)
}

func isKeptBy(state syncstate.State, sync syncstate.Sync) bool {
	return state.Sync != nil && state.Sync.Name == sync.Name && state.Sync.Namespace == sync.Namespace
}

// isFreeFor reports whether a sync may write a release: it is its own, or no sync's, or one that another sync has let go.
func isFreeFor(state syncstate.State, sync syncstate.Sync) bool {
	return state.Sync == nil || state.Dropped != "" || isKeptBy(state, sync)
}

func inWords(phase syncstate.Phase) string {
	switch phase {
	case syncstate.PruneHeld:
		return "held"
	case syncstate.Progressing:
		return "still rolling out"
	}
	return string(phase)
}
