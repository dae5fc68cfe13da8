package engine

import (
	"context"
	"errors"

	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
)

// observeBundle starts to read the bundle's live objects.
// From now on the run keeps fewer requests in flight if its objects are large.
func (r *run) observeBundle() *observe.Objects {
	sizes := make([]int, len(r.in.Bundle))
	for i := range r.in.Bundle {
		sizes[i] = len(r.in.Bundle[i].Manifest)
	}
	r.Concurrency = session.FitAtOnce(sizes, r.Concurrency)
	return observe.NewObjects(r.Session, r.in.Bundle)
}

func (r *run) readHistory(ctx context.Context) (err error) {
	if r.Owner.Name == "" {
		return nil
	}
	r.in.History, err = record.ReadHistory(ctx, r.Cluster, r.Owner.Namespace, r.Owner.Name)
	if err == nil && r.in.History.Latest != nil {
		bundle.ConcealValues(r.Session, r.in.History.Latest.Details)
	}
	if err != nil {
		return err
	}
	return r.checkSuspension()
}

// planWithContent calls a planner with the live objects' metadata, and again with the content that it asks for.
func planWithContent[T any](ctx context.Context, in plan.Input, live *observe.Objects, planner func(plan.Input) (T, error)) (T, error) {
	var none T
	if err := live.LearnJobEnds(ctx, in.History); err != nil {
		return none, err
	}
	in.Live = live.State()
	for {
		planned, err := planner(in)
		var needed plan.NeedsContent
		if !errors.As(err, &needed) {
			return planned, err
		}
		if err := live.ReadContent(ctx, needed); err != nil {
			return none, err
		}
	}
}

// PlanLate implements [execute.LatePlanner].
func (r *run) PlanLate(ctx context.Context, objects []plan.Object) (plan.Batch, error) {
	live := observe.NewObjects(r.Session, objects)
	if err := live.ReadMetadata(ctx); err != nil {
		return plan.Batch{}, err
	}
	return planWithContent(ctx, r.in, live, func(in plan.Input) (plan.Batch, error) { return plan.Writes(in, objects) })
}
