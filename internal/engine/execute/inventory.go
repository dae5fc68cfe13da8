package execute

import (
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// inventory is everything that the release tracks at this moment: the run's own objects, and what earlier revisions left.
func (e *Executor) inventory() (objects, leftovers []record.Entry) {
	// accounted holds the objects that need no entry among the leftovers, and wanted those that the revision should have.
	accounted, wanted := map[manifest.ID]bool{}, map[manifest.ID]bool{}
	for _, left := range e.pruner.Leftovers {
		accounted[left.ID] = left.Untracked
		wanted[left.ID] = left.StillWanted
	}
	for _, hook := range e.plan.Content.Hooks {
		accounted[hook.ID] = true
	}
	for _, t := range e.tasks.All {
		wanted[t.ID] = t.Restores == nil
		accounted[t.ID] = t.HandedBack
		if t.Restores != nil || t.Status == plan.Unserved || t.Rejected != nil {
			continue
		}
		entry := t.Entry
		// If the write may recreate the object, a run after a crash must accept the new UID as the release's.
		if t.IsPending() && t.MayRecreate && (t.Status == plan.Unchecked || t.Action == rollout.Recreated) {
			entry.UID = ""
		}
		objects = append(objects, entry)
		accounted[t.ID] = true
	}
	for _, entry := range e.history.Latest.Entries() {
		if !accounted[entry.ID] {
			entry.Wanted = wanted[entry.ID]
			leftovers = append(leftovers, e.asLeftover(entry))
		}
	}
	return objects, leftovers
}

// unserved lists the objects that the run could not plan yet, so that a run with the same input need not render them again.
func (e *Executor) unserved() (entries []record.Entry) {
	for _, t := range e.tasks.All {
		if t.Status == plan.Unserved && t.Restores == nil {
			entries = append(entries, t.AsInput())
		}
	}
	return entries
}

func (e *Executor) asLeftover(entry record.Entry) record.Entry {
	entry.Fields = ""
	// A Job keeps its manifest after a failure. The input is then likely to be reverted, and must not run the Job again.
	isUnsettled := e.draft != nil && !e.draft.Status.Good() && e.draft.Status != record.Removed
	if entry.ID.GroupKind() != kinds.Job || !isUnsettled {
		entry.Manifest = nil
	}
	// An adopted object that no good revision has had must stay one to put back, even if this revision turns out good.
	if e.draft != nil && entry.Adopted && entry.Since > record.Baseline(e.history.Heads) {
		entry.Since = e.draft.Number + 1
	}
	return entry
}
