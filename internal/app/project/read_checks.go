package project

import (
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/rulefile"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// These bound all of a project's checks and health rules: their text, and their number over all releases.
const (
	mostListBytes = 4 << 20
	mostListItems = 200_000
)

// readCheck reads the URLs of --check.
func (r *reader) readCheck(node *yaml.Node, key string) setter {
	var checks []rollout.Check
	for _, item := range items(node) {
		checks = append(checks, r.checkAt(item, key)...)
	}
	return func(d *draft) { d.check = checks }
}

func (r *reader) checkAt(node *yaml.Node, key string) []rollout.Check {
	url := r.text(node, key)
	if url == "" {
		return nil
	}
	if _, err := check.Parse(check.Spec{HTTP: url}); err != nil {
		r.fail(node, "%s: %v", key, err)
		return nil
	}
	return []rollout.Check{{HTTP: url}}
}

// readChecks reads a list whose items are checks, or files of them.
func (r *reader) readChecks(node *yaml.Node, key string) setter {
	var checks []rollout.Check
	for _, item := range items(node) {
		if strings.Contains(item.Value, "://") {
			checks = append(checks, r.checkAt(item, key)...)
		} else {
			checks = append(checks, readList(r, item, key, "checks", r.checks, parseChecks)...)
		}
	}
	return func(d *draft) { d.Checks = checks }
}

func parseChecks(name string, data []byte) ([]rollout.Check, error) {
	specs, err := check.ParseFile(name, data)
	var checks []rollout.Check
	for _, spec := range specs {
		checks = append(checks, rollout.Check(spec))
	}
	return checks, err
}

// readHealthRules reads a list whose items are rules, or files of them. A later rule for a kind replaces an earlier one.
func (r *reader) readHealthRules(node *yaml.Node, key string) setter {
	const mostRules = 1000
	var rules []health.Rule
	for _, item := range items(node) {
		rules = ruleset.Overlay(rules, readList(r, item, key, "rules", r.rules, rulefile.Parse))
		if len(rules) > mostRules {
			r.fail(node, "%s has more than the limit of %d rules", key, mostRules)
			break
		}
	}
	return func(d *draft) { d.HealthRules = rules }
}

// readList returns what an item of checks or healthRules stands for. An item that is written in place goes through the
// parser of such files too, so that both follow the same rules.
func readList[T any](r *reader, item *yaml.Node, key, noun string, known map[string][]T, parse func(string, []byte) ([]T, error)) []T {
	var (
		name  string
		lines []*yaml.Node
	)
	if item.Kind == yaml.MappingNode {
		name, lines = r.asFile(item, noun)
	} else if path := r.text(item, key); r.checkPath(item, key, path, fileShape) {
		name = r.Beside(path)
	}
	if r.listBytes > mostListBytes || r.listItems > mostListItems || name == "" {
		return nil
	}
	list, isKnown := known[name]
	if !isKnown {
		data, err := []byte(name), error(nil)
		if lines == nil {
			data, err = r.folder.read(name)
			r.listFiles = append(r.listFiles, name)
		}
		if err != nil {
			r.fail(item, "%s: %s: %s", key, item.Value, reasonOf(err))
			return nil
		}
		r.listBytes += len(data)
		list, err = parse(name, data)
		r.reportList(err, lines)
		known[name] = list
	}
	r.listItems += len(list)
	if r.listBytes > mostListBytes || r.listItems > mostListItems {
		r.fail(item, "the releases' checks and health rules are over the limit of 4 MiB, or of %d in all", mostListItems)
	}
	return list
}

// asFile writes one check or rule as a file of them, with a line for each key. It also returns where each line is from.
func (r *reader) asFile(item *yaml.Node, noun string) (string, []*yaml.Node) {
	var text strings.Builder
	text.WriteString(noun + ":\n- {\n")
	lines := []*yaml.Node{item, item}
	for key, value := range r.pairs(item, noun) {
		written, ok := r.scalar(value, key.Value)
		if !ok {
			return "", nil
		}
		if value.Tag == "!!bool" {
			written = strings.ToLower(written)
		} else if isNull(value) {
			written = ""
		}
		text.WriteString("  " + strconv.QuoteToASCII(key.Value) + ": " + strconv.QuoteToASCII(written) + ",\n")
		lines = append(lines, key)
	}
	return text.String() + "  }\n", lines
}

func (r *reader) reportList(err error, lines []*yaml.Node) {
	failures, _ := errors.AsType[manifest.Errors](err)
	for _, failure := range failures {
		if lines == nil {
			r.report(*failure)
		} else {
			r.fail(lines[min(max(failure.Line, 1), len(lines))-1], "%s", failure.Message)
		}
	}
}

// readHealthyWhen reads a map of kinds to rules, or the KIND.GROUP=EXPR of the flag.
func (r *reader) readHealthyWhen(node *yaml.Node, key string) setter {
	rules := map[string]string{}
	add := func(at *yaml.Node, kind, expression string) {
		name := key + "\n" + expression
		if kind == "" || expression == "" {
			r.fail(at, "%s: write KIND.GROUP: EXPR, as in Database.example.com: object.status.phase == 'Up'", key)
		} else if _, isKnown := r.rules[name]; !isKnown {
			r.rules[name] = nil
			if _, err := health.CompileRules([]health.Rule{{Kind: kind, Healthy: expression}}); err != nil {
				r.fail(at, "%s: %v", key, err)
			}
		}
		rules[schema.ParseGroupKind(kind).String()] = expression
	}
	for _, item := range items(node) {
		if item.Kind != yaml.MappingNode {
			if text := r.text(item, key); text != "" {
				kind, expression, _ := strings.Cut(text, "=")
				add(item, kind, expression)
			}
			continue
		}
		for kind, value := range r.pairs(item, key) {
			if expression := r.text(value, key); expression != "" {
				add(value, kind.Value, expression)
			}
		}
	}
	return func(d *draft) { d.HealthyWhen = rules }
}
