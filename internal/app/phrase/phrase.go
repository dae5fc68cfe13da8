// Package phrase words a release's history, so that the terminal and the console tell the same story. What it returns
// holds text from users and from the cluster, which the caller must escape.
package phrase

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/record"
)

// Result says how the deploy of a revision ended, in words that cannot be taken for the release's present health.
func Result(revision graph.Revision) string {
	if revision.Number == 0 && revision.Status == "" {
		return "it has no revision"
	}
	return fmt.Sprintf("revision %d %s", revision.Number, ending(revision.Status))
}

func ending(status string) string {
	switch status {
	case string(record.Healthy):
		return "was healthy when deployed"
	case string(helm.Deployed):
		return "was deployed"
	case string(record.Applied):
		return "was applied without waiting"
	case string(record.Failed):
		return "failed when deployed"
	case string(record.Timeout):
		return "timed out when deployed"
	case string(record.Interrupted):
		return "was interrupted"
	}
	return "is recorded as " + status
}

// Failure says what became of a failed deploy, and why it failed.
func Failure(failure *graph.Failure) string {
	text := fmt.Sprintf("the last deploy (revision %d) %s", failure.Number, failing(failure.Status))
	rollback := failure.Rollback
	if rollback == nil {
		return withCause(text, failure.Cause)
	}
	target := fmt.Sprint("revision ", rollback.To)
	if rollback.To == 0 {
		target = "before the release"
	}
	switch {
	case HasWorked(rollback):
		return withCause(text+" and was rolled back to "+target, failure.Cause)
	case rollback.Status == string(record.Pending):
		return withCause(text+", and its rollback to "+target+" has not finished", failure.Cause)
	}
	return withCause(withCause(text, failure.Cause)+"; the rollback to "+target+" then "+failing(rollback.Status), rollback.Cause)
}

// LastDeploy is the result of a release's last deploy, for a table's cell.
func LastDeploy(info graph.Info) string {
	switch failure := info.LastFailure; {
	case failure == nil || failure.Rollback == nil:
		return info.Status
	case HasWorked(failure.Rollback):
		return failure.Status + ", rolled back"
	default:
		return failure.Status + ", rollback " + failure.Rollback.Status
	}
}

// HasWorked reports whether a rollback is done. It accepts nil.
func HasWorked(rollback *graph.Rollback) bool {
	return rollback != nil && (record.Status(rollback.Status).Good() || rollback.Status == string(record.Removed))
}

func failing(status string) string {
	switch record.Status(status) {
	case record.Timeout:
		return "timed out"
	case record.Interrupted:
		return "was interrupted"
	}
	return status
}

func withCause(text, cause string) string {
	if cause == "" {
		return text
	}
	return text + ": " + cause
}

var (
	commitID = regexp.MustCompile(`^([0-9a-f]{7})[0-9a-f]{33,57}\b`)
	digestID = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{20,}$`)
)

// Commit shortens a commit's ID as Git does. What follows the ID stays, and so does any other text.
func Commit(commit string) string { return commitID.ReplaceAllString(commit, "$1") }

// Digest shortens a digest, or an image's reference that ends in one.
func Digest(digest string) string { return digestID.ReplaceAllString(digest, "$1") }

// User shortens a ServiceAccount's user name to namespace:name.
func User(user string) string { return strings.TrimPrefix(user, "system:serviceaccount:") }
