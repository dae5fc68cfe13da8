package engine

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/manifest"
)

// warnOfDroppedRules catches a forgotten --health-rules, which could turn a failed object into a presumed healthy one.
func (r *run) warnOfDroppedRules() {
	latest := r.in.History.Latest
	if latest == nil || r.in.Target != nil {
		return
	}
	before, now := ruleset.NewIndex(latest.HealthRules), ruleset.NewIndex(r.Rules)
	warned := map[schema.GroupKind]bool{}
	for _, object := range r.in.Bundle {
		if kind := object.ID.GroupKind(); before.Has(kind) && !now.Has(kind) && !warned[kind] {
			warned[kind] = true
			r.Warnf(manifest.ID{}, "revision %d had a health rule for %s, and this run is given none", latest.Number, kind)
		}
	}
}
