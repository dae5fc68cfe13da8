package plan

import (
	"bytes"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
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

// Finding is how one object compares with its manifest. It holds no value, since that could be a secret.
type Finding struct {
	ID manifest.ID
	// ResourceVersion is that of the live object, if there is one.
	ResourceVersion string
	// Fields are the paths that have drifted, and By the managers that wrote them.
	Fields, By []string
	Deleted    bool
	// Replaced is set if the record has another UID, which would keep a later prune from deleting the object.
	Replaced bool
	// Exempt says why the object is left as it is, until it changes again.
	Exempt string
	// Err is why the object could not be compared or written.
	Err error
}

// HasDrifted reports whether there is anything to tell the user.
func (f Finding) HasDrifted() bool {
	return f.Deleted || len(f.Fields) > 0 || f.Exempt != "" || f.Err != nil
}

// NeedsRepair reports whether a repair would write the object or its entry.
func (f Finding) NeedsRepair() bool {
	return (f.Deleted || len(f.Fields) > 0 || f.Replaced) && f.Exempt == "" && f.Err == nil
}

// FindDrift compares some of the bundle's objects with the live ones. It may return [NeedsContent].
func FindDrift(in Input, objects []Object) ([]Finding, error) {
	p := newPlanner(in)
	writes := p.repairWrites(objects)
	if err := needContent(writes); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(writes))
	for i, w := range writes {
		findings[i] = p.findDrift(w)
	}
	return findings, nil
}

func (p *planner) repairWrites(objects []Object) []*Write {
	writes := make([]*Write, len(objects))
	for i, object := range objects {
		writes[i] = new(p.newWrite(object))
	}
	p.noteAutoscalers(writes)
	return writes
}

func (p *planner) findDrift(w *Write) Finding {
	found := Finding{ID: w.ID}
	if w.Resource == nil {
		found.Err = fmt.Errorf("the cluster has no kind %s in %s; is its CRD installed?", w.GVK.Kind, w.GVK.GroupVersion())
		return found
	}
	if w.Live == nil {
		found.Deleted = true
		return found
	}
	found.ResourceVersion = w.Live.ResourceVersion
	found.Replaced = p.History.Entry(w.ID).UID != w.Live.UID
	found.Exempt = WhyNotRepair(p.Owner, w.Live)
	found.Deleted = w.Live.IsTerminating()
	if found.Exempt != "" {
		return found
	}
	fields, err := w.driftedFields()
	found.Err = err
	for _, field := range fields {
		found.Fields = append(found.Fields, field.Path)
		if field.By != "" && !slices.Contains(found.By, field.By) {
			found.By = append(found.By, field.By)
		}
	}
	return found
}

// WhyNotRepair says why a release must not write a live object now, or returns nothing. It accepts nil.
func WhyNotRepair(release ownership.Owner, live *Live) string {
	if live == nil {
		return ""
	}
	if owner := ownership.Of(live); owner != release && owner != (ownership.Owner{}) {
		return fmt.Sprintf("it now belongs to %s, and is left to that", owner)
	}
	if live.IsTerminating() {
		return "it is being deleted, and cannot be created again until it has gone"
	}
	return ""
}

func (w *Write) driftedFields() ([]drift.Field, error) {
	wanted, err := Decode(w.Manifest)
	if err != nil {
		return nil, err
	}
	live, err := Decode(w.Live.Raw)
	if err != nil {
		return nil, err
	}
	live.SetGroupVersionKind(w.GVK)
	return slices.DeleteFunc(drift.Repairable(wanted.Object, live.Object, w.Manager), func(field drift.Field) bool {
		return field.Path == "spec.replicas" && (w.Autoscaled || w.AutoscalersHidden && field.ByAutoscaler)
	}), nil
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
