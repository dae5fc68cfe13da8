package op

import (
	"context"
	"encoding/json"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/resume"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// finishRollback goes on with a release's rollback that was cut off. It returns nil if the release had no good
// revision: only a failed apply knows how to put things back as they were before it.
func finishRollback(ctx context.Context, cluster *kube.Cluster, failure rollout.Result, options release.Options) (*rollout.Result, error) {
	history, err := release.History(ctx, cluster, options.Name)
	if err != nil {
		return &failure, err
	}
	good := 0
	for _, revision := range history {
		if revision.Revision < failure.Revision && record.Status(revision.Status).Good() {
			good = revision.Revision
		}
	}
	if good == 0 {
		return nil, nil
	}
	// Told of the failure, the library follows the rules of an automatic rollback, such as what it may recreate.
	memory := &resume.Memory{}
	memory.Failure, _ = json.Marshal(failure) // a result is plain data
	options.RollbackOnFailure = false
	undone, err := release.Rollback(resume.With(ctx, memory), cluster, good, options)
	failure.Rollback = &rollout.Rollback{Revision: good, Verdict: rollout.Failed}
	if undone != nil {
		failure.Rollback.Objects, failure.Rollback.Problems = undone.Objects, undone.Problems
		if failure.Warnings = append(failure.Warnings, undone.Warnings...); err == nil {
			failure.Rollback.Verdict = undone.Verdict
		}
	}
	return &failure, err
}
