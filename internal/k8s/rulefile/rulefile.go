// Package rulefile reads a file of health rules, as docs/health-rules.md describes it.
package rulefile

import (
	"errors"
	"regexp"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/listfile"
)

// The limit keeps the time to compile a file short. docs/health-rules.md states it.
var form = listfile.Form{
	Title: "health rules", Noun: "rule", Needs: `a kind and "healthy"`, Most: 1000,
	Keys: []string{"kind", "healthy", "progressing", "failed", "suspended", "message"},
}

var kindName = regexp.MustCompile(`^([A-Za-z][-A-Za-z0-9]*|\*\.[-a-z0-9]+)(\.[-a-z0-9]+)*$`)

// Parse returns the rules in a YAML or JSON file, all of which compile. Its error is a manifest.Errors.
func Parse(name string, data []byte) ([]health.Rule, error) {
	var rules []health.Rule
	lines := map[string]int{}
	err := listfile.Read(name, data, form, func(item *listfile.Item) { rules = append(rules, readRule(item, lines)) })
	if err != nil {
		return nil, err
	}
	return rules, nil
}

// readRule notes the line of each kind's rule in lines.
func readRule(item *listfile.Item, lines map[string]int) health.Rule {
	allKnown := !item.HasFailed()
	rule := health.Rule{Kind: item.Text("kind")}
	line, repeated := lines[strings.ToLower(rule.Kind)]
	switch {
	case item.IsBlank("kind") && allKnown:
		item.Fail("", "the rule has no kind; give one such as Certificate.cert-manager.io")
	case rule.Kind == "":
	case !kindName.MatchString(rule.Kind):
		item.Fail("kind", "the kind %q must be KIND.GROUP, such as Certificate.cert-manager.io, or *.GROUP", rule.Kind)
	case repeated:
		item.Fail("kind", "there are two rules for %s; the other is at line %d", rule.Kind, line)
	default:
		lines[strings.ToLower(rule.Kind)] = item.Line("kind")
	}
	if item.IsBlank("healthy") && allKnown {
		item.Fail("", `the rule has no "healthy" expression`)
	}
	for _, key := range form.Keys[1:] {
		source := item.Text(key)
		*expression(&rule, key) = source
		if source != "" {
			compile(item, key, source)
		}
	}
	return rule
}

// compile tries one expression in a rule of its own, so that its error gets its line.
func compile(item *listfile.Item, key, source string) {
	trial := health.Rule{Kind: "Trial", Healthy: "true"}
	*expression(&trial, key) = source
	if _, err := health.CompileRules([]health.Rule{trial}); err != nil {
		advice := ""
		if key == "message" {
			advice = `; a message is CEL too, so plain text needs quotes of its own: "'like this'"`
		}
		item.Fail(key, "%s: %v%s", key, errors.Unwrap(err), advice)
	}
}

func expression(rule *health.Rule, key string) *string {
	return map[string]*string{
		"healthy": &rule.Healthy, "progressing": &rule.Progressing, "failed": &rule.Failed,
		"suspended": &rule.Suspended, "message": &rule.Message,
	}[key]
}
