// Package record stores what a release applied, one revision at a time, in Secrets.
// docs/releases.md describes the stored form.
package record

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/manifest"
)

// Format is the newest stored format. A revision is written in it only if a reader of format 1 would act wrongly on it.
const Format = 2

// Errors for a record that must be left alone.
var (
	ErrNewer   = errors.New("the release record was written by a newer Landfall")
	ErrDamaged = errors.New("the release record is damaged")
)

// Status is how a revision ended.
type Status string

// The statuses of a revision.
const (
	// Pending is a run that is under way, or was killed.
	Pending     Status = "pending"
	Interrupted Status = "interrupted"
	Healthy     Status = "healthy"
	// Applied was written in full and not followed.
	Applied Status = "applied"
	Failed  Status = "failed"
	Timeout Status = "timeout"
	// Removed holds no objects, apart from those that were kept.
	Removed Status = "removed"
)

// Good reports whether a rollback may go to a revision without being told to.
func (s Status) Good() bool { return s == Healthy || s == Applied }

// Complete reports whether a revision's run ended, so that its record lacks no object.
func (s Status) Complete() bool { return s.Good() || s == Failed || s == Timeout }

// Head is the part of a revision that a list of metadata gives.
type Head struct {
	Release, Namespace string
	Number             int
	Status             Status
	Description        string
	Updated            time.Time
	ObjectCount        int
	// History is how many revisions the release keeps, or 0 if the record does not say.
	History int
	// EndedJobs have had their run, and are not among the revision's objects. The oldest is first.
	EndedJobs []EndedJob
	// Checkpoint is set while an automatic rollback is owed or under way.
	Checkpoint *Checkpoint
	Origin     Origin
	// Cause says in one line why the revision failed. [Revision.Problems] has the evidence.
	Cause string
	// HookRuns say how far the hooks have come, while a run is under way or after it has stopped.
	HookRuns []HookRun
	// Err is set if the revision cannot be read.
	Err error

	format          int
	save            string         // tells this version's parts from those of the versions before it
	parts           map[string]int // how many pieces each namespace holds
	uid             types.UID
	resourceVersion string
	hasDecrypted    bool
}

// UID tells the revision from one that had its number before, as in a release that was deleted.
func (h Head) UID() types.UID { return h.uid }

// Revision is all that a release tracked at one time.
type Revision struct {
	Head
	// Objects are the revision's own, in the order of the input.
	Objects []Entry
	// Leftovers belonged to earlier revisions, and are kept or not pruned yet.
	Leftovers []Entry
	// Hooks are run at their events. They are not tracked, and so never pruned.
	Hooks []Entry
	// Unserved were in the input, and the run ended before the cluster served their kinds. They were never written.
	Unserved []Entry
	Details

	// doubtfulSaves were cut off, and may have arrived all the same.
	doubtfulSaves []string
}

// leastFormat is 1 unless a reader of that format would skip a hook, ignore a wave, delete what must be kept, or leave
// behind the record of an adopted Helm release.
func (r *Revision) leastFormat() int {
	isSpecial := func(entry Entry) bool { return entry.Wave != 0 || entry.Keep != "" }
	isNeeded := func(entry Entry) bool { return !slices.Equal(entry.Hook.Events, []HookEvent{Test}) }
	hasSpecial := slices.ContainsFunc(r.Objects, isSpecial) || slices.ContainsFunc(r.Leftovers, isSpecial)
	if hasSpecial || slices.ContainsFunc(r.Hooks, isNeeded) || r.Origin.FromHelm {
		return Format
	}
	return 1
}

// JobEnd is what is known of a Job that must not run again.
type JobEnd string

// The ends of a Job.
const (
	JobCompleted JobEnd = "completed"
	// JobUnseen ended while nobody was following it.
	JobUnseen JobEnd = "unseen"
)

// EndedJob identifies a Job by a hash of its manifest.
type EndedJob struct {
	ID     manifest.ID `json:"id"`
	Digest string      `json:"digest"`
	End    JobEnd      `json:"end"`
}

// Keep is why an object is never pruned.
type Keep string

// The reasons to keep an object.
const (
	// ChartCRD comes from a chart's crds/ folder. Other releases of the chart may need it too.
	ChartCRD Keep = "crds"
	// NoPrune has Argo CD's sync option Prune=false.
	NoPrune Keep = "no-prune"
)

// Entry is one tracked object.
type Entry struct {
	ID         manifest.ID `json:"id"`
	APIVersion string      `json:"apiVersion"`
	// Manifest is the object as it is sent. It is missing for a Secret whose namespace was emptied, and for leftovers.
	// A leftover Job keeps it until a revision is good, so that the Job is recognised if the input is reverted.
	Manifest json.RawMessage `json:"manifest,omitempty"`
	// UID is empty while the object is yet to be created.
	UID types.UID `json:"uid,omitempty"`
	// Fields is a hash of the release's managedFields entry and the object's version.
	// It is set once Manifest is known to have been applied.
	Fields string `json:"fields,omitempty"`
	// Since is the revision in which the object joined the release. For an object that only failed revisions adopted,
	// it is kept ahead of the current revision, so that a prune puts the object back and does not delete it.
	Since int `json:"since"`
	// Adopted objects were there before they joined, and Before is how they were.
	Adopted bool            `json:"adopted,omitempty"`
	Before  json.RawMessage `json:"before,omitempty"`
	// Autoscaled objects leave spec.replicas to an autoscaler, whatever Manifest says.
	Autoscaled bool   `json:"autoscaled,omitempty"`
	Job        JobEnd `json:"job,omitempty"`
	// Running marks a Job that was written, and was not seen to complete or fail.
	Running bool `json:"running,omitempty"`
	// Wanted marks a leftover that the revision was meant to have, and could not write.
	Wanted bool `json:"wanted,omitempty"`
	Wave   int  `json:"wave,omitempty"`
	// Keep is set if the object is never pruned.
	Keep Keep `json:"keep,omitempty"`
	// Hook is set on the entries of [Revision.Hooks], and on no others.
	Hook *Hook `json:"hook,omitempty"`
}

// AsInput returns the entry with only what the input said, and nothing that a run has learnt.
func (e *Entry) AsInput() Entry {
	return Entry{ID: e.ID, APIVersion: e.APIVersion, Manifest: e.Manifest, Wave: e.Wave, Keep: e.Keep, Hook: e.Hook}
}
