package project

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/manifest"
)

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

// pairs yields each key of a map once, with the value that wins. What is not a map is an error, and null is empty.
func (r *reader) pairs(node *yaml.Node, what string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode && !isNull(node) {
			r.fail(node, "%s must be a map", what)
			return
		}
		seen := map[string]bool{}
		for key, value := range yamlfile.Pairs(node) {
			key = cmp.Or(key.Alias, key)
			if !seen[key.Value] && !yield(key, value) {
				return
			}
			seen[key.Value] = true
		}
	}
}

// items returns those of a list. One value may be written without the list.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	resolved := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		resolved[i] = cmp.Or(item.Alias, item)
	}
	return resolved
}

// scalar returns a value as it was written, so that the version 1.10 does not become 1.1. It may be empty.
func (r *reader) scalar(node *yaml.Node, key string) (string, bool) {
	switch {
	case node.Kind != yaml.ScalarNode:
		r.fail(node, `%s must be text; quote it if it starts with "[" or "{"`, key)
	case r.hasOwnTag(node):
		// YAML takes the first word of `!a && b` for a tag, and would leave the rest as the value.
		r.fail(node, `%s starts with "!", so it must be quoted`, key)
	case r.damaged && strings.Contains(node.Value, textfile.LostCharacter):
		r.fail(node, "%s has bytes that are no character; save the file as UTF-8", key)
	default:
		return node.Value, true
	}
	return "", false
}

// hasOwnTag looks at the source too, because the parser drops the "!" of `! object.status.failed` without a trace.
func (r *reader) hasOwnTag(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return node.Tag != "!!str"
	}
	if r.runes == nil {
		for line := range strings.Lines(r.source) {
			r.runes = append(r.runes, []rune(line))
		}
	}
	return node.Line <= len(r.runes) && node.Column <= len(r.runes[node.Line-1]) && r.runes[node.Line-1][node.Column-1] == '!'
}

// text is scalar for a value that cannot be empty, which is most likely a variable that was not filled in.
func (r *reader) text(node *yaml.Node, key string) string {
	text, ok := r.scalar(node, key)
	if ok && (isNull(node) || strings.TrimSpace(text) == "") {
		r.fail(node, "%s is empty", key)
		return ""
	}
	return text
}

func (r *reader) texts(node *yaml.Node, key string) []string {
	var texts []string
	for _, item := range items(node) {
		if text := r.text(item, key); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (r *reader) boolean(node *yaml.Node, key string) (value bool) {
	if node.Kind != yaml.ScalarNode || node.Decode(&value) != nil {
		r.fail(node, "%s must be true or false", key)
	}
	return value
}

func (r *reader) count(node *yaml.Node, key string) (value int) {
	if node.Tag != "!!int" || node.Decode(&value) != nil || value < 0 {
		r.fail(node, "%s must be a whole number, 0 or more", key)
		return 0
	}
	return value
}

func (r *reader) duration(node *yaml.Node, key string) (time.Duration, bool) {
	value, err := time.ParseDuration(node.Value)
	if err != nil || value < 0 {
		r.fail(node, "%s must be a duration, such as 90s, 10m or 24h", key)
		return 0, false
	}
	return value, true
}

// suggest is [Suggest], but spares the work for errors that will not be listed.
func (r *reader) suggest(name string, known []string) string {
	if len(r.Errors) > manifest.MaxListed {
		return ""
	}
	return Suggest(name, known)
}
