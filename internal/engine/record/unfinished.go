package record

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
