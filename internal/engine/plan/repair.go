package plan

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/rollout"
)

// RepairObjects puts objects back as the record has them, stage by stage, and notes that in the latest revision.
// It waits for nothing, and an object that cannot be written does not stop the others.
type RepairObjects []Write

func (RepairObjects) isStep() {}

// Repairable returns the entries that repairs look after, given the latest revision and the last good one.
//
// After a failure that was not rolled back, those are only the objects that the failed revision did not change. To put
// the others back would be the rollback that the user turned off, and to keep them broken would undo a fix by hand.
func Repairable(latest, good *record.Revision) []record.Entry {
	objects, leftovers := record.Index(latest.Objects), record.Index(latest.Leftovers)
	var entries []record.Entry
	for _, entry := range good.Objects {
		last := objects[entry.ID]
		if last == nil {
			last = leftovers[entry.ID]
		} else if !bytes.Equal(last.Manifest, entry.Manifest) {
			continue
		}
		if last == nil || runsOnce(entry) {
			continue
		}
		if last.Fields != "" || last.UID != entry.UID {
			entry.UID, entry.Fields = last.UID, last.Fields
		}
		entries = append(entries, entry)
	}
	return entries
}

// runsOnce reports whether an object is meant to end and be cleaned up, so that to create it again would repeat its work.
func runsOnce(entry record.Entry) bool {
	object := Object{Entry: entry}
	if !object.Is(kinds.Pod) {
		return object.Is(kinds.Job)
	}
	policy := corev1.RestartPolicy(object.Get("spec.restartPolicy").Str)
	return policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure
}

// Repair plans to put back objects that [FindDrift] has seen, as an apply with --revert-edits would. It runs no hook,
// prunes nothing, waits for no gate and adds no revision.
func Repair(in Input, objects []Object) Plan {
	in.Options.RevertEdits = true
	p := newPlanner(in)
	var step RepairObjects
	for _, w := range p.repairWrites(objects) {
		w.Action = rollout.Created
		if w.Live != nil {
			w.Action, w.UID, w.Takeover = rollout.Configured, w.Live.UID, p.predecessors(w)
			p.revertEdits(w)
		}
		step = append(step, *w)
	}
	return Plan{Phases: []Phase{{Steps: []Step{step}}}}
}
