package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/expr"
)

// Rule says how to read the status of one kind. Its expressions are CEL over `object`, and only Healthy is required.
type Rule struct {
	// Kind is KIND.GROUP, such as "Certificate.cert-manager.io".
	Kind        string `json:"kind"`
	Healthy     string `json:"healthy"`
	Progressing string `json:"progressing,omitempty"`
	Failed      string `json:"failed,omitempty"`
	// Message gives the text that is shown with the state.
	Message string `json:"message,omitempty"`
}

// Rules are compiled rules. They are safe for concurrent use, and a nil value has none.
type Rules struct {
	byKind map[schema.GroupKind]*compiledRule
}

type compiledRule struct {
	Rule
	healthy *expr.Program
}

// CompileRules checks rules, and prepares them for [Snapshot]. Two rules for one kind are an error.
func CompileRules(rules []Rule) (*Rules, error) {
	compiled := &Rules{byKind: map[schema.GroupKind]*compiledRule{}}
	for _, rule := range rules {
		kind := schema.ParseGroupKind(rule.Kind)
		healthy, err := expr.Compile(rule.Healthy, "object")
		if err != nil {
			return nil, fmt.Errorf("the rule for %s: %w", kind, err)
		}
		if compiled.byKind[kind] != nil {
			return nil, fmt.Errorf("there are two rules for %s", kind)
		}
		compiled.byKind[kind] = &compiledRule{rule, healthy}
	}
	return compiled, nil
}

// Has reports whether one of the rules is for a kind. Judging such an object takes more than its metadata.
func (r *Rules) Has(kind schema.GroupKind) bool { return r != nil && r.byKind[kind] != nil }

// judgeByRule reports false if no rule is for the object's kind.
func (s Snapshot) judgeByRule(kind schema.GroupKind) (Status, bool) {
	if !s.Rules.Has(kind) {
		return Status{}, false
	}
	rule := s.Rules.byKind[kind]
	fields := fieldsOf(s.Object)
	holds, err := rule.healthy.Eval(map[string]any{"object": fields})
	reported, _ := fields["status"].(map[string]any)
	observed, dated := generationIn(reported)
	switch {
	case err != nil:
		return progressing(fmt.Sprintf("waiting for %s (%v)", rule.Healthy, err)), true
	case !holds:
		return progressing("waiting for " + rule.Healthy), true
	case dated && observed < s.Object.GetGeneration():
		return unobserved(), true
	}
	return Status{State: Healthy, Message: rule.Healthy, Undated: !dated}, true
}
