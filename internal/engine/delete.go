package engine

import (
	"context"
	"errors"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Delete removes a release's objects, and then its record. A release that does not exist is only a warning.
func Delete(ctx context.Context, cluster *kube.Cluster, options plan.Options) (*rollout.Result, error) {
	result, err := Run(ctx, cluster, planDelete, options)
	if !errors.Is(err, record.ErrNotFound) {
		return result, err
	}
	if options.Progress != nil {
		options.Progress(rollout.Event{Time: time.Now(), Type: rollout.EventWarning, Message: err.Error()})
	}
	return &rollout.Result{Verdict: rollout.Healthy, Release: options.Name, DryRun: options.DryRun, Warnings: []string{err.Error()}}, nil
}

func planDelete(ctx context.Context, r *run) (plan.Plan, error) {
	if err := r.openRelease(ctx); err != nil {
		return plan.Plan{}, err
	}
	var err error
	// After an adoption that failed, the objects go back to Helm. Hooks that prepare their end would harm them.
	_, deployed := r.in.History.Deployed()
	staysWithHelm := r.in.History.Latest.Origin.FromHelm && !deployed
	if !r.in.Options.NoHooks && !r.in.Options.KeepObjects && !staysWithHelm {
		r.in.Hooks, err = bundle.HooksOf(ctx, r.Session, r.in.History.Latest, record.PreDelete, record.PostDelete)
	}
	return plan.Delete(r.in), err
}
