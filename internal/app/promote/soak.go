package promote

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// event is something that the soak cannot start before.
type event struct {
	at   time.Time
	what string
	// release is zero for an event that concerns them all.
	release Key
}

// later prefers the first of two events at the same time.
func later(a, b event) event {
	if a.what == "" || b.at.After(a.at) {
		return b
	}
	return a
}

// lastInterruption is the latest sign that the release ran something else, or ran badly.
func (r ReleaseFacts) lastInterruption() event {
	last := event{at: r.Updated, what: fmt.Sprintf("revision %d (%s) ended", r.Number, r.Description)}
	last = later(last, event{at: r.SetbackAt, what: r.Setback})
	for _, drift := range r.State.Drift {
		if drift.Deleted || slices.ContainsFunc(drift.Fields, changesWhatRuns) {
			last = later(last, event{at: drift.At, what: drift.Object.Short() + " drifted"})
		}
	}
	return last
}

func changesWhatRuns(field string) bool {
	return field != "spec.replicas" && !strings.HasPrefix(field, "metadata.")
}

func (r ReleaseFacts) arrivals() []syncstate.Arrival {
	return slices.Concat(r.State.Arrivals, r.Sync.Arrivals)
}

// arrivalOf returns the first time that a commit had a good verdict. If another input has run since, a revision shows it.
func (r ReleaseFacts) arrivalOf(commit string) (first time.Time, found bool) {
	for _, arrival := range r.arrivals() {
		if isSameCommit(arrival.Commit, commit) && (!found || arrival.At.Before(first)) {
			first, found = arrival.At, true
		}
	}
	return first, found
}

// isSameCommit allows for a CI system that names a commit in short.
func isSameCommit(a, b string) bool {
	return isGitCommit(a) && isGitCommit(b) && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// isGitCommit is false for an artifact's digest, and for a commit with "-dirty".
func isGitCommit(id string) bool { return len(id) >= 7 && strings.Trim(id, "0123456789abcdef") == "" }

// knowsNoCommits reports whether the release is synced from an artifact that does not say which commit it was built from.
func (r ReleaseFacts) knowsNoCommits() bool {
	return r.State.Sync != nil && strings.HasPrefix(r.State.Sync.URL, "oci://") && !isGitCommit(r.Sync.Commit)
}

func (r ReleaseFacts) whyAbsent() string {
	const absent = "the commit has not arrived"
	switch {
	case r.knowsNoCommits():
		return "it is synced from an OCI artifact that names no Git commit; push the artifact with its revision, or use 'landfall deploy'"
	case r.Sync.Problem != "":
		return absent + ": its sync cannot use the source: " + r.Sync.Problem
	case r.State.Sync != nil:
		return absent + ": its sync has not had a good verdict on every release at this commit"
	case strings.HasSuffix(r.State.Applied.Commit, "-dirty"):
		return absent + ": it was deployed with uncommitted changes; deploy the commit itself there"
	}
	return absent + "; deploy it there first"
}

// short writes 1h0m0s as 1h.
func short(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
