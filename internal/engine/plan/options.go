package plan

import (
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Options are what the user asks of a run. Package op fills them from flags and jobs, and package release from the
// options that it exports. Those with the same name as a field of release.Options are documented there.
type Options struct {
	Name                  string
	Policy                rollout.Policy
	RollbackOnFailure     bool
	DryRun                bool
	SkipPreflight         bool
	Recreate              bool
	Adopt                 bool
	DeleteData            bool
	RestartOnConfigChange bool
	RevertEdits           bool
	CreateNamespace       bool
	Hooks                 bool
	NoHooks               bool
	Force                 bool
	ReuseValues           bool
	KeepObjects           bool
	Message               string
	Commit                string
	Concurrency           int
	History               int
	Progress              func(rollout.Event)
	Canary                []int
	// AnnounceCanary, if it is set, is told where the copies of a canary will be, before the first is made.
	AnnounceCanary func(canarycopy.Ref) error
	// Expected is for a dry run. It has the objects that the releases which this one needs would have written by then.
	// What cannot be checked without them is left unchecked, and is no error.
	Expected []manifest.ID
	// Sync is nil unless a sync runs the operation.
	Sync *Sync
	// UnlessSuspended has an apply write nothing if the release is suspended by the time that it has the lock.
	UnlessSuspended bool
	// Forced says what the promotion gate had against the run, if the user lifted it. The record notes it.
	Forced string
}

// Sync is what only a sync asks of a run.
type Sync struct {
	// Input is the digest of the release's files and options. If the record shows that it failed, and the release's state
	// has not been told since, the run only finishes the rollback and returns that failure.
	Input string
	// Yield is closed to end the run early, without a verdict or a rollback. A hook that has started is left to end.
	Yield <-chan struct{}
	// Retry is set if the sync knows that the same input has failed before. Any run of an input takes the place of its
	// earlier tries in the history, and skips the hooks that they completed.
	Retry bool
	// MayPrune lifts the limit on how much of a release one run may prune.
	MayPrune bool
	// Recorded, if it is set, is given the latest revision each time that the run or its rollback has stored a verdict.
	Recorded func(*record.Revision)
}
