// Package notify tells people how a deploy ended: in chat, as a CloudEvent, as a commit status, and in a job's summary.
package notify

import (
	"time"

	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/rollout"
)

// Report is how one deploy, or one commit of a sync, ended. Its text has had its secrets removed.
type Report struct {
	// Environment may be empty. Source is the URL of a sync, without credentials.
	Environment, Source string
	// Name is the sync's, or for apply the release's. It may be empty.
	Name   string
	Commit tree.Commit
	// Releases are those that were run or skipped.
	Releases []Release
	// Problem is set if nothing could be run, as when a commit's landfall.yaml is invalid.
	Problem string
	// Interrupted is set if a signal ended the deploy early.
	Interrupted bool
	// Unchanged is set if a sync's commit ran nothing. It gets only a commit status, even if older releases are still held.
	Unchanged bool
}

// Release is how one release ended on one cluster.
type Release struct {
	Name, Namespace string
	// Cluster is a kubeconfig's context or an agent's cluster. It may be empty.
	Cluster string
	// Result is nil if the release did not get as far as a verdict.
	Result *rollout.Result
	// Error says why the release could not be run or finished, and Skipped why it was not started.
	Error, Skipped string
	// State is a sync's word for what follows a failure, such as "held".
	State string
	Took  time.Duration
}
