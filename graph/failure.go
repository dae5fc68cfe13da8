package graph

import (
	"context"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
)

// Failure is a revision of a Landfall release that failed, as its run reported it.
type Failure struct {
	Revision
	// Cause says in one line why it failed. It is empty in a record from before Landfall kept causes.
	Cause string `json:"cause,omitempty"`
	// Problems are the evidence, with the log lines. A [Listing] has none.
	Problems []health.Problem `json:"problems,omitempty"`
	// Rollback is the latest attempt to undo the revision, if there was one.
	Rollback *Rollback `json:"rollback,omitempty"`
}

// Rollback is the revision that went back from a [Failure].
type Rollback struct {
	Number int `json:"revision"`
	// To is the revision that it restored, or 0 for the state before the release.
	To int `json:"to"`
	// Status is as in [Revision]. The rollback worked if that is "healthy", "applied" or "removed".
	Status string `json:"status"`
	// Cause is set if the rollback failed too.
	Cause string `json:"cause,omitempty"`
}

// LastFailure returns the failure that a [History] ends with, as in [Info], or nil. Helm's records give none.
func LastFailure(history []HistoryEntry) *Failure {
	heads := make([]record.Head, len(history))
	for i, entry := range history {
		heads[i] = record.Head{Number: entry.Number, Status: record.Status(entry.Status), Description: entry.Description}
	}
	at, found := record.LastFailure(heads)
	if !found {
		return nil
	}
	failure := &Failure{Revision: history[at].Revision, Cause: history[at].Cause}
	if problems := history[at].Problems; problems != nil {
		failure.Problems = *problems
	}
	failure.Status = string(record.StatusAt(heads, at))
	if last := len(history) - 1; last != at {
		latest := history[last]
		failure.Rollback = &Rollback{Number: latest.Number, To: heads[last].RollbackTarget(), Status: latest.Status, Cause: latest.Cause}
	}
	return failure
}

// lastFailure makes no request, and so has no problems.
func (l *listedRelease) lastFailure() *Failure {
	history := make([]HistoryEntry, len(l.heads))
	for i, h := range l.heads {
		history[i] = HistoryEntry{Revision: h.Revision, Cause: h.landfall.Cause}
	}
	return LastFailure(history)
}

// addFailure fetches the failed revision only if a rollback has followed it, and never for a listing.
func (r *loader) addFailure(ctx context.Context, inv *inventory, l *listedRelease) (err error) {
	failure := l.lastFailure()
	inv.LastFailure = failure
	switch {
	case failure == nil || r.forVerdict:
	case failure.Number == inv.Number:
		failure.Problems = inv.recordedProblems
	default:
		at := slices.IndexFunc(l.heads, func(h head) bool { return h.Number == failure.Number })
		failure.Problems, err = record.Evidence(ctx, r.cluster, l.heads[at].landfall)
	}
	return err
}
