package engine

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/manifest"
)

// Apply is the operation that takes the user's objects into the cluster.
func Apply(objects []manifest.Object) Operation {
	return func(ctx context.Context, r *run) (plan.Plan, error) {
		built, err := bundle.FromManifests(ctx, r.Session, bundle.Manifests{Objects: objects, Foreign: r.in.Options.Hooks})
		if err != nil {
			return plan.Plan{}, err
		}
		r.in.Bundle, r.in.Hooks = built.Objects, built.Hooks
		r.in.Origin.Digest = built.Digest
		if err := r.preflightChecks(ctx); err != nil {
			return plan.Plan{}, err
		}
		if err := r.lockOrCreateNamespace(ctx); err != nil {
			return plan.Plan{}, err
		}
		// The record is read beside the live objects, which saves a round trip.
		live := r.observeBundle()
		reading, readCtx := errgroup.WithContext(ctx)
		reading.Go(func() error { return live.ReadMetadata(readCtx) })
		reading.Go(func() error { return r.readHistory(readCtx) })
		if err := reading.Wait(); err != nil {
			return plan.Plan{}, err
		}
		return r.planApply(ctx, live)
	}
}
