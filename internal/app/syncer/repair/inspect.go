package repair

import (
	"errors"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// inspection is one turn of a release on a worker.
type inspection struct {
	release *release
	// suspects says of each object whether it may be written. repairs and stale are as the release had them at the start.
	suspects       map[manifest.ID]bool
	repairs, stale bool
	reports        []syncstate.Drift
}

func (k *Keeper) work() {
	for {
		owner, closed := k.queue.Get()
		if closed {
			return
		}
		if turn := k.begin(owner); turn != nil {
			k.inspect(turn)
		}
		k.queue.Done(owner)
	}
}

func (k *Keeper) inspect(turn *inspection) {
	r := turn.release
	result, err := engine.Repair(k.ctx, k.cluster.InNamespace(r.Namespace), r.Name, turn.suspects)
	k.end(turn, result, err)
	for _, report := range turn.reports {
		k.options.OnDrift(r.Namespace, r.Name, report)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	r.reporting = false
	k.changed.Broadcast()
}

// begin takes the suspects that are due. It returns nil if there is nothing to do now.
func (k *Keeper) begin(owner ownership.Owner) *inspection {
	k.mu.Lock()
	defer k.mu.Unlock()
	r, now := k.releases[owner], time.Now()
	if r == nil || k.ctx.Err() != nil {
		return nil
	}
	if due, found := r.due(); !found || due.After(now) {
		k.schedule(r)
		return nil
	}
	turn := &inspection{release: r, suspects: map[manifest.ID]bool{}, repairs: r.repairs, stale: r.stale}
	for id, o := range r.objects {
		if o.suspected && !o.due().After(now) {
			turn.suspects[id] = r.repairs && o.fight.allowsRepair(now)
			o.suspected = false
		}
	}
	r.stale, r.inspecting = false, true
	return turn
}

func (k *Keeper) end(turn *inspection, result engine.Inspection, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := turn.release
	r.inspecting, r.reporting, r.err = false, true, nil
	switch {
	case r.forgotten || k.ctx.Err() != nil:
		k.dropIfForgotten(r)
	case errors.Is(err, record.ErrNotFound):
		k.loseRecord(turn)
	case err != nil:
		k.fail(turn, result, err)
	default:
		r.retry = retry{}
		k.track(r, result.Entries)
		for _, found := range result.Findings {
			k.conclude(turn, r.objects[found.ID], found, result)
		}
		k.resolveUnclaimed(turn)
	}
	k.schedule(r)
	k.changed.Broadcast()
}

// conclude acts on what was found of one object.
func (k *Keeper) conclude(turn *inspection, o *object, found plan.Finding, result engine.Inspection) {
	now := time.Now()
	// The watch may meanwhile have shown changes that the inspection has seen too.
	o.inspected = parseVersion(found.ResourceVersion)
	if o.touched != 0 && o.touched <= o.inspected {
		o.suspected = false
	}
	if found.Err == nil {
		o.retry = retry{}
	}
	switch {
	case !found.HasDrifted():
		o.fight.next = time.Time{}
		k.resolve(turn, o)
	case result.Repaired[o.id]:
		o.fight.noteRepair(now)
		k.report(turn, o, found, syncstate.Repaired, "")
		o.hurryDependents()
	case found.Err != nil:
		o.retry.fail(now)
		o.suspect(0)
		k.report(turn, o, found, turn.outcomeOfFailure(), found.Err.Error())
	case found.Exempt != "":
		k.report(turn, o, found, syncstate.Reported, found.Exempt)
	case result.Suspended:
		k.report(turn, o, found, syncstate.Reported, "the release is suspended")
	case !turn.repairs:
		k.report(turn, o, found, syncstate.Reported, "repairs are off")
	default:
		o.fight.holdBack(now)
		o.suspect(0)
		k.report(turn, o, found, syncstate.Contested, contestedMessage(found, k.cluster.Now().Add(o.fight.next.Sub(now))))
	}
	// A Keep during the inspection may have allowed what it did not.
	if o.report.Outcome == syncstate.Reported && o.release.stale {
		o.suspect(0)
	}
}

func (turn *inspection) outcomeOfFailure() syncstate.Outcome {
	if turn.repairs {
		return syncstate.RepairFailed
	}
	return syncstate.Reported
}

// hurryDependents ends the back-off of the objects that may have failed only because this Namespace or CRD was missing.
func (o *object) hurryDependents() {
	if plan.StageOf(o.id.GroupKind()) != plan.StageFoundation {
		return
	}
	for _, other := range o.release.objects {
		other.retry = retry{}
	}
}

// fail has the whole inspection repeated later. The repairs that it made before it failed are reported all the same.
func (k *Keeper) fail(turn *inspection, result engine.Inspection, err error) {
	r := turn.release
	r.stale = r.stale || turn.stale
	if r.needsRecord() {
		r.retry.fail(time.Now())
	}
	isBusy := errors.Is(err, engine.ErrUnsettled) || errors.Is(err, lease.ErrHeld)
	if !isBusy {
		r.err = err
		k.options.Warn(fmt.Sprintf("%s: cannot look for drift, and will try again: %v", r.Mark(), err))
	}
	for _, found := range result.Findings {
		o := r.objects[found.ID]
		switch {
		case o == nil:
		case result.Repaired[found.ID]:
			k.conclude(turn, o, found, result)
		case found.HasDrifted() && !isBusy && !errors.Is(err, kube.ErrUnreachable):
			k.report(turn, o, found, turn.outcomeOfFailure(), err.Error())
		}
	}
	// Each suspect backs off on its own, so that one which cannot be read does not hold the others up.
	for id := range turn.suspects {
		if o := r.objects[id]; o != nil {
			o.retry.fail(time.Now())
			o.suspect(0)
		}
	}
}

// loseRecord lets the objects go. Only a new run can bring the record back, and a Keep follows that.
func (k *Keeper) loseRecord(turn *inspection) {
	r := turn.release
	for id := range turn.suspects {
		if o := r.objects[id]; o != nil {
			found := plan.Finding{ID: id, Deleted: o.watch.seen[keyOf(id)] == nil}
			k.report(turn, o, found, turn.outcomeOfFailure(), "the release's record is gone, or its namespace is being deleted")
		}
	}
	k.track(r, nil)
	r.lacksRecord, r.retry = true, retry{}
}
