package op

import (
	"cmp"
	"context"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// Input is what an apply or a diff takes: objects, or a chart.
type Input struct {
	Objects []manifest.Object
	Chart   helm.Renderer
	// Decrypted are the values that were encrypted in the files. They are secrets, wherever they end up.
	Decrypted []string
}

func (in Input) operation() engine.Operation {
	if in.Chart != nil {
		return engine.WithDecrypted(in.Decrypted, engine.ApplyChart(in.Chart))
	}
	return engine.WithDecrypted(in.Decrypted, engine.Apply(in.Objects))
}

// Apply writes objects, and follows them to their verdict.
type Apply struct {
	Input
	// Release is empty for objects that belong to no release.
	Release string
	ChangeOptions
	ReleaseOptions
	// Checkpoints may be nil.
	Checkpoints CheckpointStore
	// Expected is as in [plan.Options].
	Expected []manifest.ID
	// These are as in [plan.Options]. No flag or job sets them.
	Sync            *plan.Sync
	UnlessSuspended bool
	Forced          string
}

// Validate checks the options without a cluster.
func (r Apply) Validate() error {
	return cmp.Or(r.ChangeOptions.Validate(), r.CheckRelease(r.Release))
}

// Run does what [release.Apply] does, unless an earlier attempt had begun to roll the release back.
func (r Apply) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	options, err := r.engineOptions(savingFailure(r.Checkpoints, progress))
	if err != nil {
		return nil, err
	}
	return runOrResume(ctx, cluster, r.operation(), options, r.Checkpoints)
}

func (r Apply) engineOptions(progress Progress) (plan.Options, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, progress)
	options.Sync, options.UnlessSuspended, options.Forced = r.Sync, r.UnlessSuspended, r.Forced
	options.Expected = r.Expected
	options.Canary, options.AnnounceCanary = r.Canary, savingCanary(r.Checkpoints)
	return options, err
}

// Restore calls [engine.Restore]. It needs no Input, and does nothing unless the request rolls back on failure.
func (r Apply) Restore(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Rollback, error) {
	options, err := r.engineOptions(progress)
	if err != nil || !options.RollbackOnFailure {
		return nil, err
	}
	return engine.Restore(ctx, cluster, options)
}

// Diff asks what an [Apply] would change.
type Diff struct {
	Input
	Release string
	Timeout Duration
	ReleaseOptions
	// Expected is as in [plan.Options].
	Expected []manifest.ID
	// Canary is the apply's, which some changes are refused for.
	Canary Percentages
}

// Validate checks the options without a cluster.
func (r Diff) Validate() error { return r.CheckRelease(r.Release) }

// Run does what [release.Diff] does.
func (r Diff) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*release.Plan, error) {
	timeout, err := r.Timeout.Parse()
	if err != nil {
		return nil, err
	}
	options := r.forEngine(r.Release)
	options.Policy.Timeout = timeout
	options.Expected = r.Expected
	options.Canary = r.Canary
	options.Progress = progress
	return diff(ctx, cluster, r.operation(), options)
}

// Rollback returns a release to an earlier revision. [Undo] does that for one workload.
type Rollback struct {
	Release string
	// Revision is 0 for the previous good one.
	Revision int
	// Fingerprint, if it is set, is that of a [Rollback.Preview]. Run then does what that showed, or nothing.
	Fingerprint string
	ChangeOptions
	ReleaseOptions
	// Checkpoints may be nil.
	Checkpoints CheckpointStore
}

// Run does what [release.Rollback] does, unless an earlier attempt had begun an automatic rollback.
func (r Rollback) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, savingFailure(r.Checkpoints, progress))
	if err != nil {
		return nil, err
	}
	return runOrResume(ctx, cluster, r.operation(), options, r.Checkpoints)
}

// Diff returns what Run would change.
func (r Rollback) Diff(ctx context.Context, cluster *kube.Cluster, progress Progress) (*release.Plan, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, r.ReleaseOptions, progress)
	if err != nil {
		return nil, err
	}
	return diff(ctx, cluster, engine.Rollback(r.Revision), options)
}

// diff returns the library's type, whose JSON is what the diff command prints.
func diff(ctx context.Context, cluster *kube.Cluster, operation engine.Operation, options plan.Options) (*release.Plan, error) {
	result, changes, err := engine.Diff(ctx, cluster, operation, options)
	if err != nil {
		return nil, err
	}
	printed := &release.Plan{Result: *result, Changes: []release.Change{}}
	for _, change := range changes {
		printed.Changes = append(printed.Changes, release.Change(change))
	}
	return printed, nil
}

// releaseOptions joins the two groups of options into the engine's.
func releaseOptions(name string, change ChangeOptions, own ReleaseOptions, progress Progress) (plan.Options, error) {
	common, err := change.library(progress)
	options := own.forEngine(name)
	options.Policy = common.Policy
	options.RollbackOnFailure = common.RollbackOnFailure
	options.DryRun = common.DryRun
	options.Progress = common.Progress
	return options, err
}
