package rollout

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/expr"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
)

// rule is a CEL expression that says when an object is as it should be.
type rule struct {
	source  string
	program *expr.Program
}

// compileRules takes a kind by any name that kubectl takes. One that is not served may still come with the change.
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

// A misspelt kind would leave its objects to be judged by their conditions, and healthy if they have none.
func (f *Follower) warnOfUnusedRules() {
	f.mu.Lock()
	var unused []string
	for kind := range f.rules {
		if !slices.ContainsFunc(f.targets, func(t *tracked) bool { return t.ID.GroupKind() == kind }) {
			unused = append(unused, kind.String())
		}
	}
	f.mu.Unlock()
	slices.Sort(unused)
	for _, kind := range unused {
		f.Report(Event{Type: EventWarning, Message: "no object is of the kind " + kind + ", so its rule is not used; write it as KIND.GROUP"})
	}
}
