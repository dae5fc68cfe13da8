package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/expr"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// Rule says how to read the status of one kind. Its expressions are CEL over `object`, and only Healthy is required.
// The first of Suspended, Progressing, Failed and Healthy that is true gives the state. If none is, it is progressing.
type Rule struct {
	// Kind is KIND.GROUP, such as "Certificate.cert-manager.io". "*.GROUP" is every kind of a group and its subgroups.
	Kind        string `json:"kind"`
	Healthy     string `json:"healthy"`
	Progressing string `json:"progressing,omitempty"`
	Failed      string `json:"failed,omitempty"`
	Suspended   string `json:"suspended,omitempty"`
	// Message gives the text that is shown with the state. It may also give a condition, or a list to take the first of.
	Message string `json:"message,omitempty"`
}

// Rules are compiled rules. They are safe for concurrent use, and a nil value has none.
type Rules struct {
	byKind map[schema.GroupKind]*compiledRule
}

// compiledRule has a nil program for each expression that the rule lacks.
type compiledRule struct {
	Rule
	healthy, progressing, failed, suspended, message *expr.Program

	builtIn bool
}

// CompileRules checks rules, and prepares them for [Snapshot]. Two rules for one kind are an error.
func CompileRules(rules []Rule) (*Rules, error) {
	compiled := &Rules{byKind: map[schema.GroupKind]*compiledRule{}}
	for _, rule := range rules {
		kind := schema.ParseGroupKind(rule.Kind)
		switch {
		case kind.Kind == "":
			return nil, errors.New("a rule has no kind")
		case strings.Contains(strings.TrimPrefix(kind.String(), kinds.Any+"."), kinds.Any):
			return nil, fmt.Errorf("the rule for %s: a * can only stand for the kind, as in *.example.com", kind)
		case compiled.byKind[kind] != nil:
			return nil, fmt.Errorf("there are two rules for %s", kind)
		}
		one, err := compileRule(rule)
		if err != nil {
			return nil, err
		}
		compiled.byKind[kind] = one
	}
	return compiled, nil
}

func compileRule(rule Rule) (*compiledRule, error) {
	language, err := ruleLanguage()
	if err != nil {
		return nil, err
	}
	compiled := &compiledRule{Rule: rule}
	compiled.healthy, err = language.Condition(rule.Healthy)
	if err != nil {
		return nil, fmt.Errorf("the rule for %s: %w", rule.Kind, err)
	}
	for _, part := range []struct {
		name, source string
		compile      func(string) (*expr.Program, error)
		program      **expr.Program
	}{
		{"progressing", rule.Progressing, language.Condition, &compiled.progressing},
		{"failed", rule.Failed, language.Condition, &compiled.failed},
		{"suspended", rule.Suspended, language.Condition, &compiled.suspended},
		{"message", rule.Message, language.Text, &compiled.message},
	} {
		if part.source == "" {
			continue
		}
		*part.program, err = part.compile(part.source)
		if err != nil {
			return nil, fmt.Errorf("the rule for %s: %s: %w", rule.Kind, part.name, err)
		}
	}
	return compiled, nil
}

// isPlain is true of a user's rule that is one expression without methods. That sees the object just as it is.
func (r *compiledRule) isPlain() bool {
	usesMethod := slices.ContainsFunc(ruleMethods, func(method expr.Method) bool { return r.healthy.Uses(method.Name) })
	return !r.builtIn && !usesMethod && r.Rule == Rule{Kind: r.Kind, Healthy: r.Healthy}
}

// Has reports whether one of the rules is for a kind. Judging such an object takes more than its metadata.
func (r *Rules) Has(kind schema.GroupKind) bool { return r.find(kind) != nil }

func (r *Rules) find(kind schema.GroupKind) *compiledRule {
	if r == nil {
		return nil
	}
	rule, _ := kinds.Closest(r.byKind, kind)
	return rule
}
