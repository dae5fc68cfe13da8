package phrase

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// SyncState is a release's state in a sync, for a table's cell. It accepts nil.
func SyncState(sync *graph.Sync) string {
	switch {
	case sync == nil:
		return ""
	case sync.State == string(syncstate.PruneHeld):
		return "waiting for resume"
	case sync.State == string(syncstate.Orphaned):
		return "left the file"
	}
	return sync.State
}

// SyncSource says what a sync follows and where that stands, as in "git.example.com/shop.git main@3f2a1c9". It accepts nil.
func SyncSource(sync *graph.Sync) string {
	if sync == nil {
		return ""
	}
	source := sync.Source
	place := strings.TrimPrefix(source.URL, "https://")
	if source.Path != "" && source.Path != "." {
		place += "//" + source.Path
	}
	at := Digest(Commit(source.Commit))
	if source.Ref != "" && source.Ref != source.Commit {
		at = strings.TrimSuffix(source.Ref+"@"+at, "@")
	}
	return strings.TrimSpace(place + " " + at)
}

// SyncNotes say why a release does not simply follow its source, and what to do about it. now is the cluster's time.
func SyncNotes(info graph.Info, now time.Time) (notes []string) {
	sync := info.Sync
	if sync == nil {
		return nil
	}
	resume := fmt.Sprintf("'landfall resume %s -n %s'", info.Release, info.Namespace)
	if sync.Problem != "" {
		notes = append(notes, "it cannot be synced: "+sync.Problem)
	}
	if s := sync.Suspension; s != nil {
		notes = append(notes, Suspended(s, now)+"; "+resume+" lifts that")
	}
	if sync.Dropped != "" {
		const format = "it left landfall.yaml in commit %s; 'landfall delete --release %s -n %s' removes it"
		return append(notes, fmt.Sprintf(format, Digest(Commit(sync.Dropped)), info.Release, info.Namespace))
	}
	a := sync.Attempt
	if a == nil {
		return notes
	}
	commit := strings.TrimSpace("commit " + Digest(Commit(a.Commit)))
	switch syncstate.Phase(a.State) {
	case syncstate.Held:
		notes = append(notes, withCause(commit+" is held", a.Cause)+"; push a fix, or try it again with "+resume)
	case syncstate.PruneHeld:
		notes = append(notes, withCause(commit+" waits for resume", a.Cause)+"; "+resume+" allows that")
	case syncstate.Retrying:
		next := "is due"
		if a.NextTry.After(now) {
			next = "is in " + duration.HumanDuration(a.NextTry.Sub(now))
		}
		if sync.Suspension != nil {
			next = "comes after the resume"
		}
		notes = append(notes, withCause(fmt.Sprintf("%s failed, and try %d %s", commit, a.Tries+1, next), a.Cause))
	case syncstate.Waiting:
		notes = append(notes, withCause(commit+" waits", a.Cause))
	}
	return notes
}

// SyncCause is the one reason that goes with [SyncState], without advice. It is empty for a release that needs none.
func SyncCause(sync *graph.Sync) string {
	switch {
	case sync == nil:
		return ""
	case sync.Problem != "":
		return sync.Problem
	case sync.Suspension != nil && sync.Suspension.By != "":
		return withCause("by "+User(sync.Suspension.By), sync.Suspension.Reason)
	case sync.Suspension != nil:
		return sync.Suspension.Reason
	case sync.Dropped != "":
		return "in commit " + Digest(Commit(sync.Dropped))
	case sync.Attempt != nil:
		return withCause(strings.TrimSpace("commit "+Digest(Commit(sync.Attempt.Commit))), sync.Attempt.Cause)
	}
	return ""
}

// Suspended says who suspended a release, when and why.
func Suspended(s *graph.Suspension, now time.Time) string {
	text := "suspended"
	if s.By != "" {
		text += " by " + User(s.By)
	}
	text += " " + duration.HumanDuration(max(0, now.Sub(s.At))) + " ago"
	if s.Reason != "" {
		text += " (" + s.Reason + ")"
	}
	return text
}

// SourceProblem says why a sync cannot use its source, or nothing. It accepts nil.
func SourceProblem(sync *graph.Sync, now time.Time) string {
	if sync == nil || sync.Source.Problem == "" {
		return ""
	}
	text := fmt.Sprintf("sync %s/%s cannot use its source", sync.Source.Namespace, sync.Source.Name)
	if since := sync.Source.ProblemSince; !since.IsZero() {
		text += " (for " + duration.HumanDuration(max(0, now.Sub(since))) + ")"
	}
	return withCause(text, sync.Source.Problem)
}

var driftOutcomes = map[syncstate.Outcome]string{
	syncstate.Reported:     "not repaired",
	syncstate.Resolved:     "since undone",
	syncstate.Contested:    "it keeps coming back",
	syncstate.RepairFailed: "the repair failed",
}

// SyncDrift says what changed, who changed it and what became of that, as in "spec.replicas changed by kubectl: repaired".
func SyncDrift(drift graph.SyncDrift) string {
	text := strings.TrimSpace(strings.Join(drift.Fields, ", ") + " changed")
	if drift.Deleted {
		text = "deleted"
	}
	if len(drift.By) > 0 {
		text += " by " + strings.Join(drift.By, ", ")
	}
	outcome, known := driftOutcomes[syncstate.Outcome(drift.Outcome)]
	if !known {
		outcome = drift.Outcome
	}
	return withCause(text+"; "+outcome, drift.Message)
}

// IsOpen reports whether the object still differs from its manifest.
func IsOpen(drift graph.SyncDrift) bool {
	return syncstate.Drift{Outcome: syncstate.Outcome(drift.Outcome)}.IsOpen()
}
