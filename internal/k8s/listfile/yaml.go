package listfile

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/manifest"
)

var (
	yamlMessage = regexp.MustCompile(`(?s)line (\d+): (.*)`)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// jsonAsYAML rewrites what JSON allows and YAML does not: tabs, and escapes such as \/. Lines keep their numbers.
func jsonAsYAML(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(quoted string) string {
		var plain string
		_ = json.Unmarshal([]byte(quoted), &plain) // the text is valid JSON
		return strconv.Quote(plain)
	})
}

// pastedText lists what text from a web page or an editor has, and YAML does not take. The parser's errors name none of it.
var pastedText = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown code fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, and not with tabs"},
	{regexp.MustCompile(`:\x{a0}`), "replace the no-break space (U+00A0) with a plain one"},
}

// PastingAdvice says how to mend text that was pasted from a web page or an editor. It returns "" if there is no sign of that.
func PastingAdvice(text string) string {
	for _, sign := range pastedText {
		if sign.pattern.MatchString(text) {
			return sign.advice
		}
	}
	return ""
}

// SyntaxError turns the YAML parser's error into one with its file and line.
func SyntaxError(name string, err error) *manifest.Error {
	inputErr := &manifest.Error{File: name, Message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if parts := yamlMessage.FindStringSubmatch(inputErr.Message); parts != nil {
		inputErr.Line, _ = strconv.Atoi(parts[1])
		inputErr.Message = parts[2]
	}
	return inputErr
}

func advisedSyntaxError(name, text string, err error) *manifest.Error {
	inputErr := SyntaxError(name, err)
	const quote = `a value that has ": " in it, or starts with a quote, ! or *, must be quoted or follow "|"`
	inputErr.Message += "; " + cmp.Or(PastingAdvice(text), quote)
	return inputErr
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

func isBlank(node *yaml.Node) bool {
	return isNull(node) || node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 && strings.TrimSpace(node.Value) == ""
}

// hasOwnTag looks at the source too, because the parser drops the "!" of `! object.status.ready` without a trace.
func (r *reader) hasOwnTag(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return node.Tag != "!!str"
	}
	return node.Line <= len(r.source) && node.Column <= len(r.source[node.Line-1]) && r.source[node.Line-1][node.Column-1] == '!'
}

// fields returns the values of a map by key, with those that << merges into it.
func (r *reader) fields(node *yaml.Node, known []string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	seen := map[*yaml.Node]bool{}
	for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
		next := resolve(queue[0])
		if seen[next] {
			continue
		}
		seen[next] = true
		if next.Kind != yaml.MappingNode {
			r.fail(next, "<< must merge a map")
			continue
		}
		lines := map[string]int{}
		for pair := range slices.Chunk(next.Content, 2) {
			key, value := pair[0], resolve(pair[1])
			r.size += len(key.Value)
			switch {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				queue = append(queue, value.Content...)
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case !slices.Contains(known, key.Value):
				r.failUnknown(key, known)
			case lines[key.Value] != 0:
				r.fail(key, "%s is already given at line %d", key.Value, lines[key.Value])
			default:
				lines[key.Value] = key.Line
				fields[key.Value] = cmp.Or(fields[key.Value], value)
			}
		}
	}
	return fields
}

func (r *reader) failUnknown(key *yaml.Node, known []string) {
	if meant := spelling.Closest(key.Value, known); meant != "" {
		r.fail(key, "unknown key %q; did you mean %q?", key.Value, meant)
	} else {
		r.fail(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(known, ", "))
	}
}

// text returns a value as it was written, so that an unquoted true is the expression true. It is empty after an error.
func (r *reader) text(node *yaml.Node, key string) string {
	switch {
	case isNull(node):
	case r.hasOwnTag(node):
		// YAML takes the first word of `!a && b` for a tag, and would leave the rest as the expression.
		r.fail(node, `%s starts with "!", so it must be quoted or follow "|"`, key)
	case node.Kind != yaml.ScalarNode:
		r.fail(node, `%s must be text; quote it if it starts with "[" or "{"`, key)
	case r.damaged && strings.Contains(node.Value, textfile.LostCharacter):
		r.fail(node, "%s has bytes that are no character; save the file as UTF-8", key)
	case node.Tag == "!!bool":
		return strings.ToLower(node.Value)
	default:
		return strings.TrimSpace(node.Value)
	}
	return ""
}
