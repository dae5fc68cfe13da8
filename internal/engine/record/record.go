// Package record stores what a release applied, one revision at a time, in Secrets.
// docs/releases.md describes the stored form.
package record

import (
	"encoding/json"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/manifest"
)

// Format is the newest stored format that this package reads, and the one that it writes.
const Format = 1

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
	// Err is set if the revision cannot be read.
	Err error

	save            string         // tells this version's parts from those of the versions before it
	parts           map[string]int // how many pieces each namespace holds
	uid             types.UID
	resourceVersion string
}

// Revision is all that a release tracked at one time.
type Revision struct {
	Head
	// Objects are the revision's own, in the order of the input.
	Objects []Entry
	// Leftovers belonged to earlier revisions, and are kept or not pruned yet.
	Leftovers []Entry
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
}
