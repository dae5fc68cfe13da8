package plan

import (
	"slices"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// A sync runs an input again by itself, after a kill, a takeover or a failure that can pass. Nobody has asked for its hooks
// to be repeated, so each revision hands on the runs of the try before it.

var rollbackEvents = []record.HookEvent{record.PreRollback, record.PostRollback}

// runsOfLastTry returns, for a sync's apply, how far the hooks came in the earlier tries of its input.
func (p *planner) runsOfLastTry() ([]record.HookRun, bool) {
	last, found := record.LastTry(p.History.Heads)
	if p.Options.Sync == nil || p.isRollback() || !found || last.Origin.Digest != p.Origin.Digest {
		return nil, false
	}
	events := append(p.Events(), record.OnFailure)
	forward := filter.Keep(last.HookRuns, func(run record.HookRun) bool {
		return run.Digest == p.Origin.Digest && slices.Contains(events, run.Event)
	})
	// The latest revision is the try itself or its rollback, and either has the rollback's runs.
	back := filter.Keep(p.History.Latest.HookRuns, func(run record.HookRun) bool { return slices.Contains(rollbackEvents, run.Event) })
	return slices.Concat(p.toGoOnFrom(forward), back), true
}

// runsOfLastUndo returns, for the automatic rollback of a sync's try, how far the hooks came in the earlier rollbacks.
func (p *planner) runsOfLastUndo() ([]record.HookRun, bool) {
	if p.undoneTry() == (record.Try{}) {
		return nil, false
	}
	all := p.History.Latest.HookRuns
	return p.toGoOnFrom(filter.Keep(all, func(run record.HookRun) bool {
		// A hook of the input that has run since then is something new to undo.
		isNewer := func(other record.HookRun) bool {
			isForward := !slices.Contains(rollbackEvents, other.Event) && other.Event != record.OnFailure
			return isForward && other.State == record.HookSucceeded && other.Began.After(run.Began)
		}
		isOutdated := runsPods(run) && !isStarted(run) && slices.ContainsFunc(all, isNewer)
		return run.Digest == p.Origin.Digest && slices.Contains(rollbackEvents, run.Event) && !isOutdated
	})), true
}

// undoneTry is zero unless the run is the automatic rollback of a revision that a sync made.
func (p *planner) undoneTry() record.Try {
	for _, head := range p.History.Heads {
		if p.isAutomaticRollback() && head.Number == p.checkpoint.Failed {
			return head.Origin.Try
		}
	}
	return record.Try{}
}

// toGoOnFrom takes the state from the runs that have to be made again. Such a run keeps its name, so that a generated Job
// replaces the one that failed. If a Job or Pod is still to start, the event's other objects are written again, since their
// policies may have deleted them.
func (p *planner) toGoOnFrom(runs []record.HookRun) []record.HookRun {
	next := slices.Clone(runs)
	for i, run := range runs {
		ofEvent := filter.Keep(runs, func(other record.HookRun) bool { return other.Event == run.Event })
		succeeded := filter.Keep(ofEvent, func(other record.HookRun) bool { return other.State == record.HookSucceeded })
		startsMore := len(succeeded) < len(p.dueHooks(run.Event).Writes) && !slices.ContainsFunc(ofEvent, isStarted)
		if run.State == record.HookFailed || startsMore && !runsPods(run) {
			next[i].State, next[i].UID = "", ""
		}
	}
	return next
}

func runsPods(run record.HookRun) bool {
	return run.Hook.GroupKind() == kinds.Job || run.Hook.GroupKind() == kinds.Pod
}

// returnsToDeployed reports whether a sync applies the deployed input again, over what a later run left.
func (p *planner) returnsToDeployed() bool {
	deployed, found := p.History.Deployed()
	return p.Options.Sync != nil && !p.isRollback() && found && deployed.Origin.Digest == p.Origin.Digest
}

// followsBadRevision reports whether a sync goes forward from a revision that has not been rolled back.
func (p *planner) followsBadRevision() bool {
	return p.Options.Sync != nil && p.History.Latest != nil && !p.History.Latest.Status.Good()
}

// isAbandoned reports whether an object was made by a run that a sync takes over from. That run's rollback would have
// deleted it, so its immutable fields must not keep the next input out.
func (p *planner) isAbandoned(w *Write) bool {
	if !p.followsBadRevision() || !p.Options.RollbackOnFailure || !record.IsUnfinished(p.History.Heads) || !p.History.Latest.BySync() {
		return false
	}
	last := p.History.Entry(w.ID)
	return last != nil && !last.Adopted && last.Since > record.Baseline(p.History.Heads) && !kinds.HoldsData(w.ID.GroupKind())
}
