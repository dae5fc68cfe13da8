// Package rulefile reads a file of health rules, as docs/health-rules.md describes it.
package rulefile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/manifest"
)

// The limits keep the time to compile a file short. docs/health-rules.md states them.
const (
	maxBytes = 1 << 20
	maxRules = 1000
)

const form = `write "rules:" and a list of rules, each with a kind and "healthy"`

var (
	ruleKeys = []string{"kind", "healthy", "progressing", "failed", "suspended", "message"}
	kindName = regexp.MustCompile(`^([A-Za-z][-A-Za-z0-9]*|\*\.[-a-z0-9]+)(\.[-a-z0-9]+)*$`)
)

// reader collects a file's rules, and all of its errors.
type reader struct {
	name    string
	damaged bool
	// source holds the file's lines.
	source [][]rune
	rules  []health.Rule
	// lines holds the line of each kind's rule.
	lines map[string]int
	// count and size are of the rules and expressions so far, counting what aliases expand to.
	count, size int
	errs        manifest.Errors
}

// Parse returns the rules in a YAML or JSON file, all of which compile. Its error is a [manifest.Errors].
func Parse(name string, data []byte) ([]health.Rule, error) {
	if len(data) > maxBytes {
		return nil, manifest.Errors{{File: name, Message: "the file is larger than the limit of 1 MiB"}}
	}
	text, damaged, err := textfile.Decode(string(data))
	if err != nil {
		return nil, manifest.Errors{{File: name, Message: err.Error()}}
	}
	r := &reader{name: name, damaged: damaged, lines: map[string]int{}}
	text = jsonAsYAML(text)
	for line := range strings.Lines(text) {
		r.source = append(r.source, []rune(line))
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); !r.isFull(); {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, append(r.errs, syntaxError(name, err))
		}
		r.readDocument(document.Content[0])
	}
	switch {
	case r.isFull():
		return nil, manifest.Errors{{File: name, Message: fmt.Sprintf("the file has more than %d rules, or 1 MiB of them", maxRules)}}
	case len(r.errs) > 0:
		return nil, r.errs
	case len(r.rules) == 0:
		return nil, manifest.Errors{{File: name, Message: "the file has no rules; " + form}}
	}
	return r.rules, nil
}

func (r *reader) isFull() bool { return r.count > maxRules || r.size > maxBytes }

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	if len(r.errs) <= manifest.MaxListed {
		r.errs = append(r.errs, &manifest.Error{File: r.name, Line: node.Line, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *reader) readDocument(root *yaml.Node) {
	if isNull(root) {
		return
	}
	if root.Kind != yaml.MappingNode || slices.ContainsFunc(root.Content, func(key *yaml.Node) bool { return key.Value == "kind" }) {
		r.fail(root, "this is not a file of health rules; %s", form)
		return
	}
	list := r.fields(root, []string{"rules"})["rules"]
	switch {
	case isNull(list):
	case list.Kind != yaml.SequenceNode:
		r.fail(list, `rules must be a list: start each rule with "- kind:"`)
	default:
		for _, item := range list.Content {
			r.count++
			if !r.isFull() {
				r.readRule(resolve(item))
			}
		}
	}
}

func (r *reader) readRule(node *yaml.Node) {
	if node.Kind != yaml.MappingNode {
		r.fail(node, `a rule must be a map with a kind and "healthy"`)
		return
	}
	errorsBefore := len(r.errs)
	fields := r.fields(node, ruleKeys)
	// A key that is missing is probably the one that was misspelt.
	allKnown := len(r.errs) == errorsBefore
	rule := health.Rule{Kind: r.text(fields["kind"], "kind")}
	line, repeated := r.lines[strings.ToLower(rule.Kind)]
	switch {
	case isBlank(fields["kind"]) && allKnown:
		r.fail(node, "the rule has no kind; give one such as Certificate.cert-manager.io")
	case rule.Kind == "":
	case !kindName.MatchString(rule.Kind):
		r.fail(fields["kind"], "the kind %q must be KIND.GROUP, such as Certificate.cert-manager.io, or *.GROUP", rule.Kind)
	case repeated:
		r.fail(fields["kind"], "there are two rules for %s; the other is at line %d", rule.Kind, line)
	default:
		r.lines[strings.ToLower(rule.Kind)] = fields["kind"].Line
	}
	if isBlank(fields["healthy"]) && allKnown {
		r.fail(node, `the rule has no "healthy" expression`)
	}
	for _, key := range ruleKeys[1:] {
		source := r.text(fields[key], key)
		*expression(&rule, key) = source
		if source != "" {
			r.compile(fields[key], key, source)
		}
	}
	r.rules = append(r.rules, rule)
}

// compile tries one expression in a rule of its own, so that its error gets its line.
func (r *reader) compile(node *yaml.Node, key, source string) {
	r.size += len(source)
	trial := health.Rule{Kind: "Trial", Healthy: "true"}
	*expression(&trial, key) = source
	if _, err := health.CompileRules([]health.Rule{trial}); err != nil {
		advice := ""
		if key == "message" {
			advice = `; a message is CEL too, so plain text needs quotes of its own: "'like this'"`
		}
		r.fail(node, "%s: %v%s", key, errors.Unwrap(err), advice)
	}
}

func expression(rule *health.Rule, key string) *string {
	return map[string]*string{
		"healthy": &rule.Healthy, "progressing": &rule.Progressing, "failed": &rule.Failed,
		"suspended": &rule.Suspended, "message": &rule.Message,
	}[key]
}
