package record

import "slices"

// Deployed returns the newest good revision, unless the release was deleted after it.
func Deployed(heads []Head) (Head, bool) {
	if len(heads) == 0 {
		return Head{}, false
	}
	head, found := LastGood(heads, heads[len(heads)-1].Number+1)
	return head, found && head.Number == Baseline(heads)
}

// IsUnfinished reports whether a release's last run has no verdict, or its rollback has none. The cluster may then hold a
// mix of revisions, so a sync has to run even if its input is the deployed one.
func IsUnfinished(heads []Head) bool {
	if len(heads) == 0 {
		return false
	}
	latest := heads[len(heads)-1]
	return latest.Status == Pending || latest.Status == Interrupted || latest.Checkpoint != nil
}

// Try marks the revision that a sync made for an input, and that of the automatic rollback which undid it.
type Try struct {
	// Input is the digest of the release's files and options.
	Input string `json:"input"`
	// Failures is how many failures the release's state had counted when the run began.
	Failures int `json:"failures,omitempty"`
}

// BySync reports whether a sync made the revision.
func (h Head) BySync() bool { return h.Origin.Try.Input != "" }

// LastTry returns the last apply if it did not end well, and nothing but its rollback in a sync has followed it.
func LastTry(heads []Head) (Head, bool) {
	i := beforeRollbacks(heads)
	if i < 0 || heads[i].Description != ApplyDescription || heads[i].Status.Good() || heads[i].Status == Removed {
		return Head{}, false
	}
	return heads[i], true
}

// beforeRollbacks returns the index of the last revision that is not a sync's rollback, or -1.
func beforeRollbacks(heads []Head) int {
	i := len(heads) - 1
	for i >= 0 && heads[i].isRollback() && heads[i].BySync() {
		i--
	}
	return i
}

// earlierTries returns the range of revisions whose place the last apply takes: the tries of the same input that came
// straight before it, with their rollbacks. A rollback that is the only copy of the last good revision is not among them.
func earlierTries(heads []Head) (from, to int) {
	to = beforeRollbacks(heads)
	if to < 0 || !heads[to].BySync() {
		return 0, 0
	}
	for from = to; from > 0; from-- {
		head := heads[from-1]
		isTarget := func(other Head) bool { return other.Number == head.RollbackTarget() && other.Status.Good() }
		isNeeded := head.Status.Good() && !slices.ContainsFunc(heads, isTarget)
		// A later rollback leads to this one if an earlier run could not remove it.
		isNeeded = isNeeded || slices.ContainsFunc(heads[to:], func(later Head) bool { return later.RollbackTarget() == head.Number })
		if head.Origin.Try.Input != heads[to].Origin.Try.Input || isNeeded {
			break
		}
	}
	return from, to
}
