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
	return func(ctx context.Context, r *run) (_ plan.Plan, err error) {
		r.in.Bundle, err = bundle.FromManifests(ctx, r.Session, objects)
		if err != nil {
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
		return planWithContent(ctx, r.in, live, plan.Make)
	}
}
