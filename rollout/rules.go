package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/kube"
)

// ruleSet holds the health rules of a policy.
type ruleSet struct {
	compiled *health.Rules
	// meant are the kinds of Policy.Rules, which were written for this very run.
	meant []schema.GroupKind
	// shared are the other kinds of Policy.HealthRules, which may be there for other runs.
	shared []schema.GroupKind
}

func (r ruleSet) has(kind schema.GroupKind) bool { return r.compiled.Has(kind) }

func compileRules(ctx context.Context, cluster *kube.Cluster, policy Policy) (ruleSet, error) {
	meant := ruleset.Resolve(ctx, cluster, ruleset.FromExpressions(policy.Rules))
	rules := ruleset.Overlay(ruleset.Resolve(ctx, cluster, policy.HealthRules), meant)
	compiled, err := health.CompileRules(rules)
	if err != nil {
		return ruleSet{}, fmt.Errorf("%w: %w", kube.ErrInvalid, err)
	}
	set := ruleSet{compiled: compiled}
	for _, rule := range rules {
		if slices.Contains(meant, rule) {
			set.meant = append(set.meant, ruleset.KindOf(rule))
		} else {
			set.shared = append(set.shared, ruleset.KindOf(rule))
		}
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
	if len(t.rules.meant)+len(t.rules.shared) == 0 {
		return
	}
	present := t.expectedKinds()
	for _, kind := range t.rules.meant {
		named := ruleset.Index{kind: {}}
		if !slices.ContainsFunc(present, named.Has) {
			warnf(t.reporter, "no object is of the kind %s, so its rule is not used; check its spelling, as KIND.GROUP", kind)
		}
	}
	unruled := slices.DeleteFunc(present, t.rules.has)
	served := t.cluster.Resources()
	for _, kind := range t.rules.shared {
		i := slices.IndexFunc(unruled, func(other schema.GroupKind) bool { return mayMean(kind, other) })
		named := ruleset.Index{kind: {}}
		if i >= 0 && !slices.ContainsFunc(served, func(resource *kube.Resource) bool { return named.Has(resource.GroupKind()) }) {
			warnf(t.reporter, "the cluster has no kind %s, so its rule is not used; did you mean %s?", kind, unruled[i])
		}
	}
}

// expectedKinds includes those of objects that are only watched, since a later phase may add them.
func (t *tracker) expectedKinds() []schema.GroupKind {
	t.mu.Lock()
	defer t.mu.Unlock()
	present := map[schema.GroupKind]bool{}
	for id := range t.tombstones {
		present[id.GroupKind()] = true
	}
	for _, o := range t.objects {
		present[o.ID.GroupKind()] = true
	}
	return slices.SortedFunc(maps.Keys(present), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
}

// mayMean reports whether a name looks like a misspelling of a kind. Its group may also lack a part, or have one too many.
func mayMean(name, kind schema.GroupKind) bool {
	isClose := func(word, meant string) bool { return spelling.Closest(word, []string{meant}) != "" }
	hasPart := func(group, part string) bool { return strings.Contains("."+group+".", "."+part+".") }
	isGroup := name.Group == "" || isClose(name.Group, kind.Group) || hasPart(name.Group, kind.Group) || hasPart(kind.Group, name.Group)
	if name.Kind == kinds.Any {
		return isClose(name.Group, kind.Group)
	}
	return isGroup && isClose(name.Kind, kind.Kind)
}

// isPresumed reports whether an object passed only because its status says nothing that can be read.
// A claim that waits for its first consumer is presumed too, but that is its ordinary state, and needs no rule.
func (o *trackedObject) isPresumed() bool {
	return o.verdict == Healthy && o.status.State == health.Healthy && o.status.Presumed && health.IsCustom(o.ID.GroupKind())
}
