package terminal

import (
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/phrase"
)

// syncLines say which sync keeps a release, and how it stands with it.
func syncLines(s *Stream, g *graph.Graph, now time.Time) []string {
	sync := g.Sync
	if sync == nil {
		return nil
	}
	state := phrase.SyncState(sync)
	if a := sync.Attempt; a != nil && sync.State == "progressing" && a.Commit != "" {
		state += " to commit " + phrase.Digest(phrase.Commit(a.Commit))
	}
	source := labelled(", from ", phrase.SyncSource(sync)) + labelled(", environment ", sync.Environment)
	if sync.NoRepair {
		source += ", drift is only reported"
	}
	lines := []string{"  sync: " + s.paint(strong, state) + s.paint(faint, source)}
	for _, note := range append(phrase.SyncNotes(g.Info, now), phrase.SourceProblem(sync, now)) {
		if note != "" {
			lines = append(lines, "  "+s.paint(caution, "!")+" "+Sanitize(note))
		}
	}
	return lines
}

// syncDriftLines list the drift that the sync has seen, the newest first.
func syncDriftLines(s *Stream, g *graph.Graph) []string {
	if g.Sync == nil {
		return nil
	}
	var lines []string
	for _, drift := range slices.Backward(g.Sync.Drift) {
		style := faint
		if phrase.IsOpen(drift) {
			style = caution
		}
		name := s.paint(style, qualifiedName(drift.Object, g.Namespace))
		lines = append(lines, fmt.Sprintf("  %s %s: %s", drift.At.Local().Format(time.DateTime), name, Sanitize(phrase.SyncDrift(drift))))
	}
	return lines
}

// listNotes are the lines under a table of releases that concern one of them. A sync's note on a failure has the commit and
// the cause, so it stands in for the record's.
func listNotes(info graph.Info, now time.Time) []string {
	notes := phrase.SyncNotes(info, now)
	isExplained := info.Sync != nil && info.Sync.Dropped == "" && info.Sync.Attempt != nil && info.Sync.Attempt.Cause != ""
	if failure := info.LastFailure; failure != nil && (!isExplained || failure.Commit != info.Sync.Attempt.Commit) {
		notes = append(notes, phrase.Failure(failure))
	}
	if info.Sync != nil {
		for _, drift := range info.Sync.Drift {
			if phrase.IsOpen(drift) {
				notes = append(notes, qualifiedName(drift.Object, info.Namespace)+": "+phrase.SyncDrift(drift))
			}
		}
	}
	return notes
}
