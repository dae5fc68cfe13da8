package op

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Test runs the test hooks of a release's latest revision.
type Test struct {
	Release string
	ChangeOptions
}

// Validate checks the options without a cluster.
func (r Test) Validate() error {
	if !r.Waits() {
		return &OptionError{ForJSON: "a test needs wait", ForFlags: "test cannot take --wait=false"}
	}
	return r.ChangeOptions.Validate()
}

// Run does what release.Test does.
func (r Test) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, ReleaseOptions{}, progress)
	if err != nil {
		return nil, err
	}
	return engine.Run(ctx, cluster, engine.Test, options)
}
