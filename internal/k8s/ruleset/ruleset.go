// Package ruleset joins the health rules that a user gives in several ways into one list, with one rule for each kind.
package ruleset

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
)

// Join returns the rules of a file with those of --healthy-when laid over them, and their kinds resolved.
func Join(ctx context.Context, cluster *kube.Cluster, rules []health.Rule, expressions map[schema.GroupKind]string) []health.Rule {
	return Overlay(Resolve(ctx, cluster, rules), Resolve(ctx, cluster, FromExpressions(expressions)))
}

// FromExpressions returns rules that only say when a kind is healthy.
func FromExpressions(expressions map[schema.GroupKind]string) []health.Rule {
	var rules []health.Rule
	for kind, healthy := range expressions {
		rules = append(rules, health.Rule{Kind: kind.String(), Healthy: healthy})
	}
	return rules
}

// Index holds rules by their kinds.
type Index map[schema.GroupKind]health.Rule

// NewIndex does not compile the rules, so it is cheap.
func NewIndex(rules []health.Rule) Index {
	index := make(Index, len(rules))
	for _, rule := range rules {
		index[KindOf(rule)] = rule
	}
	return index
}

// For returns the rule that package health would choose: the kind's own, or else the one for the longest part of its group.
func (index Index) For(kind schema.GroupKind) (health.Rule, bool) {
	return kinds.Closest(index, kind)
}

// Has reports whether one of the rules is for a kind.
func (index Index) Has(kind schema.GroupKind) bool {
	_, found := index.For(kind)
	return found
}

// Overlay returns the upper rules, and the lower ones for other kinds. They are sorted by kind, so that they compare.
func Overlay(lower, upper []health.Rule) []health.Rule {
	replaced := NewIndex(upper)
	rules := slices.Clone(upper)
	for _, rule := range lower {
		if !replaced.Has(KindOf(rule)) {
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(a, b health.Rule) int { return strings.Compare(a.Kind, b.Kind) })
	return rules
}

// KindOf returns the kind that a rule is for.
func KindOf(rule health.Rule) schema.GroupKind { return schema.ParseGroupKind(rule.Kind) }

// Resolve spells each rule's kind as KIND.GROUP. It accepts any name that kubectl accepts. A kind that is not served
// keeps its name, because the change may install it.
func Resolve(ctx context.Context, cluster *kube.Cluster, rules []health.Rule) []health.Rule {
	if len(rules) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ping.Limit)
	defer cancel()
	served := cluster.Resources()
	rules = slices.Clone(rules)
	for i, rule := range rules {
		kind := KindOf(rule)
		// Each name that is not found costs a discovery, and a shared file has many kinds that this cluster lacks.
		isSpeltInFull := kind.Kind == kinds.Any || kind.Group != "" && kind.Kind != strings.ToLower(kind.Kind)
		if !isSpeltInFull || slices.ContainsFunc(served, func(resource *kube.Resource) bool { return isNamed(resource, kind) }) {
			if resource, err := cluster.ResourceNamed(ctx, rule.Kind); err == nil {
				kind = resource.GroupKind()
			}
		}
		rules[i].Kind = kind.String()
	}
	return rules
}

func isNamed(resource *kube.Resource, name schema.GroupKind) bool {
	group := strings.TrimPrefix(strings.ToLower(name.Group), resource.Version+".")
	isKind := strings.EqualFold(name.Kind, resource.Kind) || strings.EqualFold(name.Kind, resource.Plural)
	return isKind && (group == resource.Group || resource.Group == "" && group == resource.Version)
}
