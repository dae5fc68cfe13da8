package op

import (
	"cmp"
	"context"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// Apply writes objects, and follows them to their verdict.
type Apply struct {
	Objects []manifest.Object
	// Release is empty for objects that belong to no release.
	Release string
	ChangeOptions
	ReleaseOptions
	// Checkpoints may be nil.
	Checkpoints CheckpointStore
}

// Validate checks the options without a cluster.
func (r Apply) Validate() error {
	return cmp.Or(r.ChangeOptions.Validate(), r.CheckRelease(r.Release))
}

// Run calls [release.Apply], unless an earlier attempt had begun to roll the release back.
func (r Apply) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, savingFailure(r.Checkpoints, progress))
	if err != nil {
		return nil, err
	}
	if result, err := resumeRollback(ctx, cluster, r.Checkpoints, options); result != nil {
		return result, err
	}
	return release.Apply(ctx, cluster, r.Objects, options)
}

// Diff asks what an [Apply] would change.
type Diff struct {
	Objects []manifest.Object
	Release string
	Timeout Duration
	ReleaseOptions
}

// Validate checks the options without a cluster.
func (r Diff) Validate() error { return r.CheckRelease(r.Release) }

// Run calls [release.Diff].
func (r Diff) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*release.Plan, error) {
	timeout, err := r.Timeout.Parse()
	if err != nil {
		return nil, err
	}
	options := r.library(r.Release)
	options.Policy.Timeout = timeout
	options.Progress = progress
	return release.Diff(ctx, cluster, r.Objects, options)
}

// Rollback returns a release to an earlier revision. [Undo] does that for one workload.
type Rollback struct {
	Release string
	// Revision is 0 for the previous good one.
	Revision int
	ChangeOptions
	ReleaseOptions
	// Checkpoints may be nil.
	Checkpoints CheckpointStore
}

// Run calls [release.Rollback], unless an earlier attempt failed and had begun an automatic rollback.
func (r Rollback) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, savingFailure(r.Checkpoints, progress))
	if err != nil {
		return nil, err
	}
	if result, err := resumeRollback(ctx, cluster, r.Checkpoints, options); result != nil {
		return result, err
	}
	return release.Rollback(ctx, cluster, r.Revision, options)
}

// Diff returns what Run would change.
func (r Rollback) Diff(ctx context.Context, cluster *kube.Cluster, progress Progress) (*release.Plan, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, progress)
	if err != nil {
		return nil, err
	}
	return release.DiffRollback(ctx, cluster, r.Revision, options)
}

// releaseOptions joins the two groups of options into the library's.
func releaseOptions(name string, change ChangeOptions, own ReleaseOptions, progress Progress) (release.Options, error) {
	common, err := change.library(progress)
	options := own.library(name)
	options.Policy = common.Policy
	options.RollbackOnFailure = common.RollbackOnFailure
	options.DryRun = common.DryRun
	options.Progress = common.Progress
	return options, err
}
