package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/expr"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// rule is a CEL expression that says when an object is as it should be.
type rule struct {
	source  string
	program *expr.Program
}

// compileRules accepts any name for a kind that kubectl accepts. A kind that is not served is no error, because the
// change may install it.
func compileRules(ctx context.Context, cluster *kube.Cluster, sources map[schema.GroupKind]string) (map[schema.GroupKind]*rule, error) {
	ctx, cancel := context.WithTimeout(ctx, ping.Limit)
	defer cancel()
	rules := map[schema.GroupKind]*rule{}
	for kind, source := range sources {
		program, err := expr.Compile(source, "object")
		if err != nil {
			return nil, fmt.Errorf("%w: the rule for %s: %w", kube.ErrInvalid, kind, err)
		}
		if resource, err := cluster.ResourceNamed(ctx, kind.String()); err == nil {
			kind = resource.GroupKind()
		}
		if rules[kind] != nil {
			return nil, fmt.Errorf("%w: there are two rules for %s", kube.ErrInvalid, kind)
		}
		rules[kind] = &rule{source, program}
	}
	return rules, nil
}

// warnOfUnusedRules catches a misspelt kind, whose objects would be judged by their conditions, and be healthy if they have none.
func (t *tracker) warnOfUnusedRules() {
	t.mu.Lock()
	var unused []string
	// An object that is watched counts too, since a later phase may add it.
	expected := slices.Collect(maps.Keys(t.tombstones))
	for _, o := range t.objects {
		expected = append(expected, o.ID)
	}
	for kind := range t.rules {
		if !slices.ContainsFunc(expected, func(id manifest.ID) bool { return id.GroupKind() == kind }) {
			unused = append(unused, kind.String())
		}
	}
	t.mu.Unlock()
	slices.Sort(unused)
	for _, kind := range unused {
		warnf(t.reporter, "no object is of the kind %s, so its rule is not used; write it as KIND.GROUP", kind)
	}
}
