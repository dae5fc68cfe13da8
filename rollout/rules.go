package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// ruleSet holds the health rules of a policy.
type ruleSet struct {
	compiled *health.Rules
	kinds    []schema.GroupKind
}

func (r ruleSet) has(kind schema.GroupKind) bool { return r.compiled.Has(kind) }

// compileRules accepts any name for a kind that kubectl accepts. A kind that is not served is no error, because the
// change may install it.
func compileRules(ctx context.Context, cluster *kube.Cluster, policy Policy) (ruleSet, error) {
	ctx, cancel := context.WithTimeout(ctx, ping.Limit)
	defer cancel()
	rules := slices.Clone(policy.HealthRules)
	for kind, healthy := range policy.Rules {
		rules = append(rules, health.Rule{Kind: kind.String(), Healthy: healthy})
	}
	var set ruleSet
	for i, rule := range rules {
		if resource, err := cluster.ResourceNamed(ctx, rule.Kind); err == nil {
			rules[i].Kind = resource.GroupKind().String()
		}
		set.kinds = append(set.kinds, schema.ParseGroupKind(rules[i].Kind))
	}
	var err error
	set.compiled, err = health.CompileRules(rules)
	if err != nil {
		return ruleSet{}, fmt.Errorf("%w: %w", kube.ErrInvalid, err)
	}
	return set, nil
}

// applyRules gives a snapshot the policy's rules. A rule's error can quote the object, so a Secret is concealed first.
func (t *tracker) applyRules(snapshot *health.Snapshot) {
	snapshot.Rules = t.rules.compiled
	if content, ok := snapshot.Object.(*unstructured.Unstructured); ok {
		t.reporter.conceal(content)
	}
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
	for _, kind := range t.rules.kinds {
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
