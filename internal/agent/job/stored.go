package job

import (
	"encoding/json"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// The kinds of entry in a job's chain, beside journal.KindState. This file is the stored format: later versions must
// read it.
const (
	kindProgress  = "progress"
	kindHeartbeat = "beat"
	kindNotes     = "notes"
	kindEvictions = "evictions" // a list of eviction.Pod, which adds to the earlier ones
	kindOutcome   = "outcome"

	placeInput  = "input"
	placeCancel = "cancel"

	idSize = 12
)

// status is a job's state entry. Each holds the whole state, so only the newest is needed.
type status struct {
	Job Job `json:"job"`
	// Version counts the job's state entries, so that an old one cannot be stored again.
	Version int `json:"version"`
	// Ticket is new for every accepted job, even one with the id of a forgotten one. All other entries are bound to it.
	Ticket string `json:"ticket"`
	// Order is the sequence of the first state entry, and 0 in that one.
	Order uint64 `json:"order,omitempty"`
	Owner string `json:"owner"`
	// Request is a digest of what was asked for, and Size the bytes of the stored input.
	Request string `json:"request"`
	Size    int    `json:"size"`
	// Targets are digests. Jobs that share one run in order.
	Targets []string `json:"targets,omitempty"`
	Crashes int      `json:"crashes,omitempty"`
	// Outcome is the sequence of the outcome's entry.
	Outcome uint64 `json:"outcome,omitempty"`
}

// input is what a job is to do, and as whom. It is deleted when the job ends.
type input struct {
	Identity access.Identity `json:"identity"`
	// Spec has its revision resolved, and Object is what its target named when the job was accepted.
	Spec   *Spec       `json:"spec,omitempty"`
	Object manifest.ID `json:"object,omitzero"`
	// Payload is set in place of Spec, for a Task.
	Payload json.RawMessage `json:"payload,omitempty"`
}

// batch is some events, of which the first has the number First.
type batch struct {
	First  int             `json:"first"`
	Events []rollout.Event `json:"events"`
}

// notes are what one attempt leaves for the next. The first two fields are the stored form of an op.Checkpoint.
type notes struct {
	// Edit holds the edited object as it was before and after the edit.
	Edit json.RawMessage `json:"edit,omitempty"`
	// Failure is set once a rollback has begun, so that the failed change is not made again.
	Failure *rollout.Result `json:"failure,omitempty"`
	// RerunAfter is the release's latest revision, or 0, from before a job with rerun first ran.
	RerunAfter *int `json:"rerunAfter,omitempty"`
	// Canary is the latest that the job has started. Each later attempt removes it, even one that does nothing else.
	Canary *canarycopy.Ref `json:"canary,omitempty"`
	// Approval is the plan that a rollback with a fingerprint was found to have, before its first write.
	Approval *engine.Approval `json:"approval,omitempty"`
}

type cancellation struct {
	Ticket string    `json:"ticket"`
	Time   time.Time `json:"time"`
}
