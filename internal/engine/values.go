package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/kube"
)

// valuesFor returns the values to render with. They are the given ones alone, unless the options or an adoption ask for more.
func (r *run) valuesFor(ctx context.Context, chart helm.Renderer) (map[string]any, error) {
	given := helmvalues.Merge(nil, chart.Values())
	options := r.in.Options
	_, deployed := r.in.History.Deployed()
	if r.fromHelm != nil && !deployed {
		return r.withHelmsValues(given), nil
	}
	if len(given) > 0 && !options.ReuseValues && !options.Adopt {
		return given, nil
	}
	revision, err := r.revisionWithValues(ctx)
	if err != nil || revision == nil {
		return given, err
	}
	if revision.Origin.Chart.Name == "" && r.fromHelm != nil {
		return r.withHelmsValues(given), nil // The objects were adopted earlier, as plain manifests.
	}
	earlier, err := helmvalues.Decode(revision.Values)
	if err != nil {
		return nil, fmt.Errorf("%w: revision %d: %w", record.ErrDamaged, revision.Number, err)
	}
	merged := helmvalues.Merge(earlier, given)
	// The command that adopted a release must change nothing if it is repeated, although Helm's values are out of sight by then.
	repeatsAdoption := options.Adopt && revision.Origin.FromHelm && revision.Origin.Digest == digestOf(chart, merged)
	switch {
	case options.ReuseValues || repeatsAdoption:
		return merged, nil
	case len(given) == 0 && len(earlier) > 0 && deployed:
		const format = "%w: no values were given, which would drop those of revision %d (%s); give them again, or keep them with --reuse-values"
		return nil, fmt.Errorf(format, kube.ErrInvalid, revision.Number, plan.ListSome(slices.Sorted(maps.Keys(earlier)), "keys"))
	}
	return given, nil
}

// revisionWithValues returns the revision whose values count as the release's: the deployed one, or else the latest, or nil.
func (r *run) revisionWithValues(ctx context.Context) (*record.Revision, error) {
	history := r.in.History
	head, deployed := history.Deployed()
	if !deployed {
		return history.Latest, nil
	}
	// A Landfall that knows no charts leaves the values out of a rollback's revision.
	target := slices.IndexFunc(history.Heads, func(other record.Head) bool { return other.Number == head.RollbackTarget() })
	if head.Origin.Digest == "" && target >= 0 {
		head = history.Heads[target]
	}
	if head.Number == history.Latest.Number {
		return history.Latest, nil
	}
	return record.Load(ctx, r.Cluster, head)
}
