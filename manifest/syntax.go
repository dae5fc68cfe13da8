package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// parseYAML returns the document's root, or nil if it is empty.
func (d *document) parseYAML() (*yaml.Node, *Error) {
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, d.syntaxError(err)
	}
	// kubectl drops such text unread. Here an object that goes missing could be pruned.
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		line := second.Line
		if err != nil {
			line, _ = splitYAMLError(err)
			line++
		}
		return nil, d.errorAt(d.clamp(line),
			"text follows the end of the document; check the indentation, or start a new document with ---")
	}
	return first.Content[0], nil
}

// syntaxError turns a parser's error into an input error. The parser's messages quote no input, except the one about
// an unknown anchor.
func (d *document) syntaxError(err error) *Error {
	line, message := splitYAMLError(err)
	switch {
	case strings.HasPrefix(message, "unknown anchor"):
		// The name may be a password that starts with an asterisk.
		name := strings.TrimSuffix(strings.TrimPrefix(message, "unknown anchor '"), "' referenced")
		before, _, _ := strings.Cut(d.text, "*"+name)
		line = strings.Count(before, "\n") + 1
		message = "an alias names no anchor of this document; write a value that starts with * in quotes"
	case strings.HasPrefix(message, "exceeded max depth"):
		return d.errorAt(d.clamp(line), errDepth.Error())
	case message == "control characters are not allowed":
		line = strings.Count(d.text[:max(0, strings.IndexFunc(d.text, isControl))], "\n") + 1
	case strings.HasPrefix(message, "found a tab character"):
		line = d.errorLine()
	case isGrammarError(message):
		line = d.errorLine() + 1 // the library counts these lines from 0
	}
	line, hint := d.likelyCause(d.clamp(line))
	return d.errorAt(line, "invalid syntax: "+message+hint)
}

// likelyCause looks for a common slip on a line and on the one before, as the parser often notices one line late.
func (d *document) likelyCause(line int) (at int, hint string) {
	lines := strings.SplitN(d.text, "\n", line+1)
	for at := line; at >= max(1, line-1); at-- {
		switch text := strings.TrimLeft(lines[at-1], " "); {
		case strings.HasPrefix(text, "\t") && at == line:
			return at, "; indent with spaces, not tabs"
		case strings.HasPrefix(text, noBreakSpace), strings.Contains(text, ":"+noBreakSpace):
			return at, "; replace the no-break space (U+00A0) with a plain one"
		case strings.HasPrefix(lines[at-1], "```"):
			return at, "; remove the Markdown code fence"
		case strings.HasPrefix(text, "//"), strings.HasPrefix(text, "/*"):
			return at, "; a comment starts with #"
		case strings.Contains(text, "{{") && at == line:
			return at, "; is this a template that has not been rendered?"
		}
	}
	return line, ""
}

// errorLine asks version 2 of the library, which names the line of the mistake where version 3 names the start of
// the enclosing block.
func (d *document) errorLine() int {
	err := yamlv2.Unmarshal([]byte(d.text), &struct{}{})
	if err == nil {
		return 0
	}
	line, _ := splitYAMLError(err)
	return line
}

func isGrammarError(message string) bool {
	switch strings.TrimPrefix(message, "did not find expected ") {
	case "key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>", "found undefined tag handle":
		return true
	}
	return false
}

func isControl(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 && r != 0x85
}

func splitYAMLError(err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	return line, message
}

func (d *document) clamp(line int) int {
	return max(1, min(line, strings.Count(d.text, "\n")))
}

// parseJSON builds the tree that the YAML parser would, which refuses some JSON (surrogate pairs, long keys).
func (d *document) parseJSON() (*yaml.Node, *Error) {
	decoder := json.NewDecoder(strings.NewReader(d.text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	line, counted := 1, int64(0)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0].Content[0], nil
		} else if err != nil {
			return nil, d.errorAt(line, "invalid JSON")
		}
		line += strings.Count(d.text[counted:decoder.InputOffset()], "\n")
		counted = decoder.InputOffset()
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node, parent := jsonNode(token), open[len(open)-1]
		node.Line = line
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token}
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(token)}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
}
