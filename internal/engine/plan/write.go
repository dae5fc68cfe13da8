package plan

import (
	"bytes"
	"slices"

	"github.com/landfall-dev/landfall/internal/engine/inputerror"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Status is how far a write has come. A plan has the status that the write starts with.
type Status int

// The statuses, in the order that a write goes through them.
const (
	Unserved  Status = iota // The cluster does not serve the kind yet. The write is planned once it does.
	Unchecked               // The object may need writing.
	Checked                 // The object needs writing, and the server has accepted a dry run.
	Done                    // The object was written, or needs no writing.
)

// Write is what is to be done with one object of the bundle. Its entry is what the record is to say of the object.
type Write struct {
	Object
	Status Status
	// Action is Created, Configured or Unchanged. The server's dry run may correct it.
	Action rollout.Action
	// Rejected says why a best-effort plan leaves the object out.
	Rejected error

	// Phase is the index of the phase that has the write.
	Phase int
	Stage Stage
	// CheckFrom is the first stage at which a dry run can succeed.
	CheckFrom Stage
	// DefinedBy is the bundle's CRD for the object's kind, if it has one.
	DefinedBy manifest.ID

	// Live is nil if there is no such object.
	Live *Live
	// Manager is the release's field manager.
	Manager  string
	Takeover Takeover
	// MayRecreate allows the object to be deleted and created again, if an immutable field has changed.
	MayRecreate bool
	// AutoscalersHidden is set if the caller may not list the autoscalers of the object's namespace.
	AutoscalersHidden bool
	// SendReplicas sends the manifest's replicas even if an autoscaler has the field.
	SendReplicas bool
	// ChangedKeys are the keys of a ConfigMap or Secret whose values the write changes.
	ChangedKeys []string
	// WithoutRestart is a workload's manifest before it got a new restart marker. It is nil if it got none.
	WithoutRestart []byte
	// WarnedOfOverwrites is set if a notice already names the fields that the write takes from other managers.
	WarnedOfOverwrites bool
}

// IsPending reports whether the object may still need writing.
func (w *Write) IsPending() bool { return w.Status != Done }

// Batch is the plan for some of a bundle's objects.
type Batch struct {
	// Writes has one element for each object, in the same order.
	Writes  []Write
	Notices []rollout.Event
	Errors  manifest.Errors
}

// Writes plans objects that [Make] could not: those whose kinds were not served yet, and those that a prune puts back.
// It may return [NeedsContent].
func Writes(in Input, objects []Object) (Batch, error) { return newPlanner(in).planWrites(objects) }

func (p *planner) planWrites(objects []Object) (Batch, error) {
	batch := Batch{Writes: make([]Write, len(objects))}
	var all, served []*Write
	for i, object := range objects {
		w := &batch.Writes[i]
		*w = p.newWrite(object)
		all = append(all, w)
		if w.Status != Unserved {
			served = append(served, w)
		}
	}
	if err := p.findChanges(served); err != nil {
		return Batch{}, err
	}
	for _, w := range served {
		if !w.IsPending() {
			continue
		}
		var rejected manifest.Errors
		if err := inputerror.Collect(&rejected, p.prepare(w)); err != nil {
			return Batch{}, err
		}
		if len(rejected) > 0 && p.isAutomaticRollback() {
			w.Reject(rejected)
		} else {
			batch.Errors = append(batch.Errors, rejected...)
		}
	}
	p.scheduleUnserved(all)
	batch.Notices = p.notices
	return batch, nil
}

// Reject leaves the object out of a best-effort run.
func (w *Write) Reject(why manifest.Errors) {
	w.Rejected = why
	w.Status = Done
}

func (p *planner) newWrite(object Object) Write {
	w := Write{Object: object, Stage: object.EarliestStage(), DefinedBy: p.crds[object.ID.GroupKind()], Manager: p.Owner.Manager()}
	w.MayRecreate = p.mayRecreate(&w)
	w.SendReplicas = p.isAutomaticRollback() && slices.Contains(p.checkpoint.Idle, w.ID)
	if w.Restores != nil {
		w.Action = rollout.Configured
	}
	if w.Resource != nil {
		w.Status = Unchecked
		w.Live = p.Live.Objects[w.ID]
	}
	return w
}

// mayRecreate follows the option. Without it, only an automatic rollback or a sync's takeover recreates an object, and only
// one whose deletion stops nothing that ran before the failure.
func (p *planner) mayRecreate(w *Write) bool {
	switch {
	case w.Restores != nil && !p.isRollback():
		return false // A prune puts an adopted object back only if it can do so in place.
	case p.Options.Recreate:
		return true
	case p.isAutomaticRollback():
		return w.Is(kinds.ConfigMap) || w.Is(kinds.Secret) || slices.Contains(p.checkpoint.Created, w.ID)
	}
	return p.isAbandoned(w)
}

// findChanges marks as done the objects that need no writing, and leaves the others pending.
func (p *planner) findChanges(writes []*Write) error {
	p.noteAutoscalers(writes)
	outdated := checkContainers(writes)
	for _, w := range writes {
		if err := p.keepRestartMarker(w); err != nil {
			return err
		}
		if w.Restores == nil && !p.skipIfJobEnded(w) && !outdated[w] && !p.skipIfSpared(w) {
			p.skipIfUnchanged(w)
		}
	}
	if err := needContent(writes); err != nil {
		return err
	}
	if err := p.placeRestartMarkers(writes); err != nil {
		return err
	}
	// A workload that has to restart is pending again.
	return needContent(writes)
}

func needContent(writes []*Write) error {
	var ids NeedsContent
	for _, w := range writes {
		if w.IsPending() && w.Live != nil && w.Live.Raw == nil {
			ids = append(ids, w.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return ids
}

// checkContainers looks at each object's Namespace and CRD, if those are among the writes. If one is terminating, the
// object will be deleted with it, and so is planned as missing. If one is missing, its deletion may have ended just
// after the object's metadata was read. Those objects are returned, since that metadata cannot be trusted.
func checkContainers(writes []*Write) (outdated map[*Write]bool) {
	containers := map[manifest.ID]*Write{}
	for _, w := range writes {
		if w.Stage == StageFoundation {
			containers[w.ID] = w
		}
	}
	outdated = map[*Write]bool{}
	for _, w := range writes {
		for _, container := range []*Write{containers[w.NamespaceID()], containers[w.DefinedBy]} {
			switch {
			case container == nil:
			case container.Live == nil:
				outdated[w] = true
			case container.Live.IsTerminating():
				w.Live = nil
				w.CheckFrom = StageFoundation + 1
			}
		}
	}
	return outdated
}

// skipIfUnchanged skips an object that was applied just as it is now, if nobody has touched its fields since.
// Any other object is left to the server's dry run, which has the last word on whether it has drifted.
func (p *planner) skipIfUnchanged(w *Write) {
	last := p.History.Entry(w.ID)
	if last == nil || w.Live.IsGone() || w.Live.UID != last.UID || ownership.Of(w.Live) != p.Owner {
		return
	}
	sameInput := last.Autoscaled == w.Autoscaled && bytes.Equal(last.Manifest, w.Manifest)
	if !sameInput || last.Fields == "" || last.Fields != w.Live.Fingerprint {
		return
	}
	// These two options remove fields of other managers, which the fingerprint does not cover.
	added, _ := p.findEdits(w)
	if len(added) > 0 || p.Options.Adopt && p.predecessors(w).IsNeeded() {
		return
	}
	wanted := w.Entry
	w.Entry = *last
	w.Wave = wanted.Wave
	w.Keep = wanted.Keep
	w.skip()
}

func (w *Write) skip() {
	w.Status = Done
	w.Action = rollout.Unchanged
}

// prepare decides how a pending object is written, and warns of what the write would overwrite.
func (p *planner) prepare(w *Write) error {
	if err := p.claim(w); err != nil {
		return err
	}
	if err := p.keepNewerCRD(w); err != nil || !w.IsPending() {
		return err
	}
	p.revertEdits(w)
	return p.warnOfHandChanges(w)
}
