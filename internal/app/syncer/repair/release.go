package repair

import (
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
)

// release is what the Keeper knows of one release.
type release struct {
	ownership.Owner
	objects map[manifest.ID]*object
	// unclaimed are open reports about objects that are not tracked: not yet, or no longer.
	unclaimed []syncstate.Drift
	// retry holds the whole release back, after its record could not be read.
	retry retry
	// err is why the last inspection failed.
	err error

	// kept is set from Keep until Pause or Forget.
	kept, repairs, forgotten bool
	// stale is set while the record has to be read. hasLearnt is set if a run has handed it over since the last Pause.
	stale, hasLearnt bool
	// lacksRecord is set from when the record was found to be gone until there is one again.
	lacksRecord bool
	// inspecting is set while the engine works on the release, and reporting while OnDrift is told of the result.
	inspecting, reporting bool
}

func (k *Keeper) release(namespace, name string) *release {
	owner := ownership.Owner{Namespace: namespace, Name: name}
	if k.releases[owner] == nil {
		k.releases[owner] = &release{Owner: owner}
	}
	k.releases[owner].forgotten = false
	return k.releases[owner]
}

// dropIfForgotten keeps a release while it is being inspected, so that a later Pause waits for that.
func (k *Keeper) dropIfForgotten(r *release) {
	if r.forgotten && !r.inspecting {
		delete(k.releases, r.Owner)
	}
}

// track makes the entries the release's objects. Those that it had before keep their reports and back-offs.
func (k *Keeper) track(r *release, entries []record.Entry) {
	earlier := r.objects
	r.lacksRecord = false
	r.objects = make(map[manifest.ID]*object, len(entries))
	for _, entry := range entries {
		o, isKnown := earlier[entry.ID]
		delete(earlier, entry.ID)
		if !isKnown {
			o = k.newObject(r, entry.ID)
		}
		r.objects[o.id] = o
		if !isKnown || o.uid != entry.UID || o.fields != entry.Fields {
			o.uid, o.fields, o.retry = entry.UID, entry.Fields, retry{}
			o.compareWithWatch()
		}
	}
	for _, o := range earlier {
		if o.hasOpenReport() {
			r.unclaimed = append(r.unclaimed, o.report)
		}
		k.objects[o.id] = slices.DeleteFunc(k.objects[o.id], func(other *object) bool { return other == o })
		if len(k.objects[o.id]) == 0 {
			delete(k.objects, o.id)
		}
		k.leaveWatch(o)
	}
}

func (k *Keeper) newObject(r *release, id manifest.ID) *object {
	o := &object{id: id, release: r}
	if i := slices.IndexFunc(r.unclaimed, func(report syncstate.Drift) bool { return report.Object == id }); i >= 0 {
		o.report = r.unclaimed[i]
		r.unclaimed = slices.Delete(r.unclaimed, i, i+1)
	}
	k.objects[id] = append(k.objects[id], o)
	k.joinWatch(o)
	return o
}

// needsRecord reports whether the release needs a worker even without a suspect.
func (r *release) needsRecord() bool { return r.stale || len(r.unclaimed) > 0 && !r.lacksRecord }

// due is when the release next needs a worker. It reports false if it needs none.
func (r *release) due() (due time.Time, found bool) {
	if !r.kept {
		return due, false
	}
	if r.needsRecord() {
		return r.retry.next, true
	}
	for _, o := range r.objects {
		if o.suspected && (!found || o.due().Before(due)) {
			due, found = o.due(), true
		}
	}
	return later(due, r.retry.next), found
}

func (k *Keeper) schedule(r *release) {
	if due, found := r.due(); found && !r.inspecting {
		k.queue.AddAfter(r.Owner, time.Until(due))
	}
}

func (r *release) isSettled() bool {
	switch {
	case r.inspecting || r.reporting:
		return false
	case !r.kept || r.retry.tries > 0:
		return true
	}
	for _, o := range r.objects {
		isBackingOff := o.retry.tries > 0 || o.report.Outcome == syncstate.Contested && !o.fight.next.IsZero()
		if o.watch.state == listing || o.suspected && !isBackingOff {
			return false
		}
	}
	return !r.needsRecord()
}
