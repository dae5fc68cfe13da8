package repair

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
)

// watchLag is how long a watch gets to show what the record says was written, before a difference costs a request.
const watchLag = time.Second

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
	// an inspection compared.
	touched, inspected uint64

	// report is the last one, if that is still open.
	report syncstate.Drift
	retry  retry
	fight  fight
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
	case o.isAsRecorded() && !o.hasOpenReport():
		o.suspected, o.retry = false, retry{}
	case version == 0 || version > o.inspected:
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
