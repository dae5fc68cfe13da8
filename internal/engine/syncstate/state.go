// Package syncstate stores what deploy and sync know of a release, beside its record: which input it runs, which is
// held, and whether it is suspended. It also stores each sync's own status. docs/releases.md describes the stored form.
package syncstate

import (
	"time"

	"github.com/landfall-dev/landfall/manifest"
)

// State is that of one release. Its zero value, apart from the names, is a release that has no stored state.
type State struct {
	Release   string `json:"-"`
	Namespace string `json:"-"`
	// Sync is the sync that keeps the release, or nil if it was only ever deployed by a command.
	Sync *Sync `json:"sync,omitempty"`
	// Environment is the one of landfall.yaml that the release was last deployed for.
	Environment string `json:"environment,omitempty"`
	// Applied is the last input that had a good verdict.
	Applied *Applied `json:"applied,omitempty"`
	// Attempt is a newer input that has not had a good verdict.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Failures counts the failures that were ever stored as the Attempt, and the store alone sets it. A revision notes the
	// count that its run found, so a failed revision with today's count is one that the sync did not live to store.
	Failures int `json:"failures,omitempty"`
	// Suspension is set while no sync may write to the release.
	Suspension *Suspension `json:"suspension,omitempty"`
	// Dropped is the first commit whose landfall.yaml no longer had the release.
	Dropped string `json:"dropped,omitempty"`
	// NoRepair is the file's "repair: false". It is stored so that it holds when a sync starts while its source is down.
	NoRepair bool `json:"noRepair,omitempty"`
	// Drift is the latest that was seen, the oldest first.
	Drift []Drift `json:"drift,omitempty"`
	// Arrivals are the latest commits that deploy brought. Those that a sync brought are in its [Status].
	Arrivals []Arrival `json:"arrivals,omitempty"`
}

// Sync names a sync, and says what it follows.
type Sync struct {
	// Name and Namespace lead to its [Status].
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// URL has no credentials.
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
	Path string `json:"path,omitempty"`
}

// Input is one version of a release's files and options.
type Input struct {
	// Digest is of the files as they are stored, so that it can be worked out without the key to encrypted ones.
	Digest string `json:"digest"`
	// Commit is the one that brought the input.
	Commit string `json:"commit,omitempty"`
}

// Applied is an input that had a good verdict.
type Applied struct {
	Input
	// Content is the Origin.Digest of the revision that the input gave. While the deployed revision has another, someone
	// else has changed the release.
	Content string `json:"content,omitempty"`
	// At is the time of the verdict, by the cluster's clock.
	At time.Time `json:"at"`
}

// Phase says what a release is doing.
type Phase string

// The phases of a release. Those from Progressing to PruneHeld are also those of an [Attempt].
const (
	Synced      Phase = "synced"
	Progressing Phase = "progressing"
	// Waiting is for a release that it needs.
	Waiting Phase = "waiting"
	// Retrying failed for a cause that can pass.
	Retrying Phase = "retrying"
	// Held failed, and is not tried again until the input changes or someone resumes it.
	Held Phase = "held"
	// PruneHeld would prune too much, and waits for someone to resume it.
	PruneHeld Phase = "pruneHeld"
	Suspended Phase = "suspended"
	// Orphaned has left landfall.yaml.
	Orphaned Phase = "orphaned"
)

// Attempt is an input that has not had a good verdict.
type Attempt struct {
	Input
	Phase Phase `json:"phase"`
	// Cause says in one line, without secrets, why the input failed or waits.
	Cause string    `json:"cause,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Tries counts the runs that failed, and NextTry is set while the phase is Retrying.
	Tries   int       `json:"tries,omitempty"`
	NextTry time.Time `json:"nextTry,omitzero"`
	// MayPrune is set once someone has resumed this input in the phase PruneHeld.
	MayPrune bool `json:"mayPrune,omitempty"`
}

// Suspension says who stopped a sync's writes.
type Suspension struct {
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
}

// Outcome is what became of drift.
type Outcome string

// The outcomes of drift.
const (
	Repaired Outcome = "repaired"
	// Reported is left as it is, because repairs are off or the release is suspended.
	Reported Outcome = "reported"
	// Contested comes back after each repair, so that the repairs are backing off.
	Contested    Outcome = "contested"
	RepairFailed Outcome = "repairFailed"
)

// Drift is one object's difference from its manifest. It holds no value, since that could be a secret.
type Drift struct {
	Object manifest.ID `json:"object"`
	// Fields are the paths that differ. There are none if the object was deleted.
	Fields  []string `json:"fields,omitempty"`
	Deleted bool     `json:"deleted,omitempty"`
	// By are the field managers that wrote them.
	By      []string  `json:"by,omitempty"`
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome"`
	// Message says why a repair failed, or when the next is due.
	Message string `json:"message,omitempty"`
}

// Arrival says when a commit had a good verdict, by the cluster's clock.
type Arrival struct {
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
}

// Phase sums the state up in a word.
func (s State) Phase() Phase {
	switch {
	case s.Suspension != nil:
		return Suspended
	case s.Dropped != "":
		return Orphaned
	case s.Attempt != nil:
		return s.Attempt.Phase
	}
	return Synced
}

// Resume lifts a suspension, and has an input that was held tried again.
func (s *State) Resume() {
	// The attempt tells a sync that is down now to undo what was edited meanwhile.
	if s.Suspension != nil && s.Sync != nil && s.Applied != nil && s.Attempt == nil && s.Dropped == "" {
		s.Attempt = &Attempt{Input: s.Applied.Input, Phase: Progressing}
	}
	// A suspension hides a prune that waits, so whoever lifts it has not agreed to that.
	hidesPrune := s.Suspension != nil && s.Attempt != nil && s.Attempt.Phase == PruneHeld
	s.Suspension = nil
	if s.Attempt != nil && s.Attempt.Phase != Waiting && !hidesPrune {
		mayPrune := s.Attempt.MayPrune || s.Attempt.Phase == PruneHeld
		s.Attempt = &Attempt{Input: s.Attempt.Input, Phase: Progressing, Since: s.Attempt.Since, MayPrune: mayPrune}
	}
}

// Status is that of one sync. It is written only when it changes, so its age says nothing of the sync's liveness.
type Status struct {
	Sync        Sync   `json:"sync"`
	Environment string `json:"environment,omitempty"`
	// Commit is the newest that was fetched and valid.
	Commit string `json:"commit,omitempty"`
	// Problem says why the source cannot be used, and ProblemSince from when.
	Problem      string    `json:"problem,omitempty"`
	ProblemSince time.Time `json:"problemSince,omitzero"`
	// Arrivals are the latest commits at which all the releases were synced, the oldest first.
	Arrivals []Arrival `json:"arrivals,omitempty"`
	// Obstacles are those of the releases whose own state the sync cannot read or write, or that another sync keeps.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	// Namespaces are those of the releases. They are stored only by a sync that may not watch the whole cluster.
	Namespaces []string `json:"namespaces,omitempty"`
	// Reported is the last commit that people were told of.
	Reported string `json:"reported,omitempty"`
	// Requested is when someone last asked the sync to look at its source. See [Request].
	Requested time.Time `json:"requested,omitzero"`
	// Polled is when the sync last looked at its source before it last stopped. While it runs, its Lease has that time.
	Polled time.Time `json:"polled,omitzero"`
}

// Obstacle says why a release cannot be synced.
type Obstacle struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	Cause     string `json:"cause"`
}
