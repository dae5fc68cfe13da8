package syncer

import (
	"time"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// key identifies a release.
type key struct{ namespace, name string }

func (k key) String() string { return k.namespace + "/" + k.name }

// entry is what the loop knows of one release. Only the loop uses it, apart from heads.
type entry struct {
	key
	// want, release and needs are set if the newest valid commit has the release.
	want    *want
	release *project.Release
	needs   []*entry

	// watched is the stored state, and damage says why that cannot be decoded.
	watched syncstate.Watched
	damage  error
	// state is the stored one, with unstored laid over it.
	state    syncstate.State
	unstored *unstored
	heads    heads
	resumed  bool

	task *task
	// streak counts the runs since the release was last at rest or got a new input, and lastEnd is when the last one ended.
	streak  int
	lastEnd time.Time
	// restored is the latest revision, if the last restore found nothing to undo in it.
	restored int
	// withoutCanary is the latest unfinished revision whose canary has been looked for and removed.
	withoutCanary int
	// outcome is that of the last run, and drift what the keeper has seen. Only Once keeps them.
	outcome *Outcome
	drift   []syncstate.Drift
	kept    keeping

	// The rest is the outcome of the last pass. isReady is set if releases that need this one may run.
	phase              syncstate.Phase
	cause              string
	need               *need
	isReady, isSettled bool
}

// unstored is a state that could not be written, as when the release's namespace does not exist.
type unstored struct {
	state   syncstate.State
	err     error
	tries   int
	nextTry time.Time
}

// overlay copies the fields that only a sync writes. It accepts nil.
func (u *unstored) overlay(state *syncstate.State) {
	if u == nil || u.state.Sync == nil || !isFreeFor(*state, *u.state.Sync) {
		return
	}
	own := u.state
	state.Sync, state.Environment, state.NoRepair, state.Dropped = own.Sync, own.Environment, own.NoRepair, own.Dropped
	state.Applied, state.Attempt = own.Applied, own.Attempt
}

func (l *loop) entry(release key) *entry {
	e := l.entries[release]
	if e == nil {
		e = &entry{key: release, watched: syncstate.Watched{Namespace: release.namespace, Release: release.name}}
		l.entries[release] = e
	}
	return e
}

// observe takes a state from the watch or from a write, which can overtake each other.
func (l *loop) observe(e *entry, watched syncstate.Watched) {
	if syncstate.IsNewer(watched.Version(), e.watched.Version()) {
		l.setState(e, watched)
	}
}

func (l *loop) setState(e *entry, watched syncstate.Watched) {
	// A command that only waited for the release's lock also lifts its suspension, and that is no resume.
	wasSuspended := engine.Standing{State: e.state}.IsSuspended()
	e.watched = watched
	e.state, e.damage = watched.State()
	if wasSuspended && e.state.Suspension == nil && e.state.Attempt != nil {
		e.resumed, e.streak = true, 0
		if isKeptBy(e.state, l.id) {
			l.tellOf(e.key, Event{Type: EventRelease, Message: "resumed"})
		}
	}
	e.unstored.overlay(&e.state)
}

// facts gathers what [decide] needs.
func (l *loop) facts(e *entry, now time.Time) facts {
	record := e.heads.summary()
	f := facts{
		now: now, self: l.status.Sync, want: e.want, state: e.state, unreadable: e.damage, resumed: e.resumed, need: e.need,
		deployed: record.deployed > 0, content: record.content, unfinished: record.unfinished,
		lastInput: record.input, isRestored: e.restored == record.latest,
	}
	if l.newest != nil {
		f.commit, f.environment = l.newest.commit(), l.newest.environment.Name
	}
	if err := l.scopeOf(e.namespace).err; err != nil {
		f.unreadable = err
	}
	// A single sync gives each input that is being retried one try, whenever that is due.
	if attempt := e.state.Attempt; l.once && attempt != nil {
		f.now = attempt.NextTry
		if e.outcome != nil {
			f.now = time.Time{}
		}
	}
	return f
}

// firstNeed returns what keeps a release from running. A need that is stuck says more than one that is under way.
func firstNeed(needs []*entry) (first *need) {
	for _, needed := range needs {
		found := needed.need
		if !needed.isReady && (found == nil || needed.phase != syncstate.Progressing && needed.phase != syncstate.Waiting) {
			found = &need{name: needed.name, phase: needed.phase, isSlow: needed.task != nil && needed.task.isSlow}
		}
		if found != nil && (first == nil || first.phase == syncstate.Progressing && found.phase != syncstate.Progressing) {
			first = found
		}
	}
	return first
}

// keeping is what the keeper was last told of a release. It is zero if that does not keep it.
type keeping struct {
	isKnown, repairs bool
	// revision is 0 while the keeper is paused.
	revision int
}

// keep has drift repaired, or only reported, in a release that is the sync's and that no run is about to change.
func (l *loop) keep(e *entry, f facts, d decision) {
	isOurs := isKeptBy(e.state, l.id) && e.state.Dropped == "" && f.unreadable == nil && d.action != markDropped
	record := e.heads.summary()
	if !isOurs || record.deployed == 0 {
		if e.kept.isKnown {
			l.keeper.Forget(e.namespace, e.name)
		}
		e.kept = keeping{}
		return
	}
	next := keeping{isKnown: true, repairs: !e.state.NoRepair && e.state.Suspension == nil, revision: record.deployed}
	if e.want != nil {
		next.repairs = e.want.repair && e.state.Suspension == nil
	}
	if next == e.kept || d.action == run && e.kept.revision == 0 {
		return
	}
	if !e.kept.isKnown {
		l.keeper.Recall(e.namespace, e.name, e.state.Drift)
	}
	e.kept = next
	l.keeper.Keep(e.namespace, e.name, next.repairs)
}
