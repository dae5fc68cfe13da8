package repair

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
)

// watchLag is how long a watch gets to show what the record says was written, before a difference costs a request.
const watchLag = time.Second

// release is what the Keeper knows of one release.
type release struct {
	ownership.Owner
	objects map[manifest.ID]*object
	// unclaimed are open reports about objects that are not tracked: not yet, or no longer.
	unclaimed []syncstate.Drift
	// retry holds the whole release back, after an inspection that failed.
	retry retry

	// kept is set from Keep until Pause or Forget.
	kept, repairs, forgotten bool
	// stale is set while the record has to be read. hasLearnt is set if a run has handed it over since the last Pause.
	stale, hasLearnt bool
	// lacksRecord is set from when the record was found to be gone until there is one again.
	lacksRecord bool
	// inspecting is set while the engine works on the release, and reporting while OnDrift is told of the result.
	inspecting, reporting bool
}

// object is one object of a release. Its manifest stays in the cluster.
type object struct {
	id      manifest.ID
	release *release
	watch   *watch
	// uid and fields are those of its entry in the record.
	uid    types.UID
	fields string

	// suspected is set if it has to be inspected, which is not done before notBefore.
	suspected bool
	notBefore time.Time
	// touched is the resource version that made it a suspect, or 0 if that is not known. inspected is the last one that
	// an inspection read or wrote.
	touched, inspected uint64

	// report is the last one, if that is still open.
	report syncstate.Drift
	retry  retry
	fight  fight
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

func (o *object) hasOpenReport() bool { return o.report.Outcome != "" }

// isAsRecorded reports whether the watch proves that nobody has touched the object since the release last wrote it.
func (o *object) isAsRecorded() bool {
	seen := o.watch.seen[keyOf(o.id)]
	return seen != nil && seen.proves(o.release.Owner, o.uid, o.fields)
}

// compareWithWatch is for an entry that is new, and so may be ahead of the watch.
func (o *object) compareWithWatch() {
	switch {
	case o.watch.state == listing && !o.hasOpenReport():
		o.suspected = false // The end of the list compares it.
	case o.isAsRecorded():
		o.suspected = false
		if o.hasOpenReport() {
			o.suspect(0)
		}
	default:
		var version uint64
		if seen := o.watch.seen[keyOf(o.id)]; seen != nil {
			version = seen.touched
		}
		o.suspect(version)
		o.notBefore = time.Now().Add(watchLag)
	}
}

// noteTouch is told that the watch has seen a change that may be drift. The version is 0 if it is not known.
func (o *object) noteTouch(version uint64) {
	switch {
	case version != 0 && version <= o.inspected:
	case o.isAsRecorded() && !o.hasOpenReport():
		o.suspected = false
	default:
		o.suspect(version)
	}
}

func (o *object) suspect(version uint64) {
	o.suspected, o.touched, o.notBefore = true, version, time.Time{}
}

// due is when a suspect may be inspected. A fight holds it back only once that has been reported.
func (o *object) due() time.Time {
	due := later(o.notBefore, o.retry.next)
	if o.report.Outcome == syncstate.Contested {
		due = later(due, o.fight.next)
	}
	return due
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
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
