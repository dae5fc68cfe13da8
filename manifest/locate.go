package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// locate returns the line of a field, or of its nearest ancestor that the file has.
// The node is the field's value, or nil if the file does not have it.
func (o Object) locate(field string) (line int, node *yaml.Node) {
	if o.document == nil || o.Line == 0 && o.lineOf == nil || field == "" {
		return o.Line, nil
	}
	o.document.locating.Lock()
	defer o.document.locating.Unlock()
	root, keys := o.document.tree()
	if len(o.at) > 0 {
		_, root = keys.descend(root, o.at.String())
	}
	if root == nil {
		return o.Line, nil
	}
	line, node = keys.descend(root, field)
	if key, ok := strings.CutPrefix(strings.TrimPrefix(field, "."), "data"); ok && node == nil && isSecret(o.Unstructured) {
		// Clean sends stringData as data, and the server answers in those terms.
		if plainLine, plain := keys.descend(root, "stringData"+key); plain != nil {
			line, node = plainLine, plain
		}
	}
	if line == 0 {
		return o.Line, node
	}
	if o.lineOf != nil {
		return o.lineOf(o.document.offset + line), node
	}
	return o.document.offset + line, node
}

// descend follows a path as far as it leads, and returns the last line reached and the node at the path's end.
func (x keyIndex) descend(node *yaml.Node, rest string) (line int, end *yaml.Node) {
	for rest != "" {
		var mark *yaml.Node
		node = followAlias(node)
		if node.Kind == yaml.SequenceNode {
			mark, rest = x.stepIntoList(node, rest)
			node = mark
		} else {
			mark, node, rest = x.stepIntoMap(node, rest)
		}
		if node == nil {
			return line, nil
		}
		line = mark.Line
	}
	return line, followAlias(node)
}

func (x keyIndex) stepIntoMap(node *yaml.Node, text string) (key, value *yaml.Node, rest string) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		name, rest := cutValue(inner, "]")
		key, value = x.find(node, name)
		return key, value, strings.TrimPrefix(rest, "]")
	}
	// Server-side apply writes keys that hold dots without brackets, so the longest key that fits wins.
	text = strings.TrimPrefix(text, ".")
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], ".[") {
		key, value = x.find(node, text[:end])
		if key != nil {
			return key, value, text[end:]
		}
	}
	return nil, nil, ""
}

// stepIntoList understands [0], [name="app",port=80] and [="value"].
func (x keyIndex) stepIntoList(list *yaml.Node, text string) (item *yaml.Node, rest string) {
	rest, ok := strings.CutPrefix(text, "[")
	if !ok {
		return nil, ""
	}
	number, after, _ := strings.Cut(rest, "]")
	if index, err := strconv.Atoi(number); err == nil && index >= 0 && index < len(list.Content) {
		return list.Content[index], after
	}
	wanted := map[string]string{}
	for more := true; more; rest, more = strings.CutPrefix(rest, ",") {
		var name string
		name, rest, ok = strings.Cut(rest, "=")
		if !ok {
			return nil, ""
		}
		wanted[name], rest = cutValue(rest, ",]")
	}
	// The rarest value leads to the item soonest: every port may have protocol="TCP".
	var groups [][]*yaml.Node
	for _, name := range sortedKeys(wanted) {
		groups = append(groups, x.itemsWith(list, name, wanted[name]))
	}
	slices.SortStableFunc(groups, func(a, b []*yaml.Node) int { return len(a) - len(b) })
	for i, best := 0, 0; i < len(groups) && item == nil; i++ {
		for _, candidate := range groups[i] {
			if matched := x.countMatches(candidate, wanted); matched > best {
				item, best = candidate, matched
			}
		}
	}
	return item, strings.TrimPrefix(rest, "]")
}

// countMatches returns how many wanted fields an item has, or 0 if one differs. A field may be absent, because the
// server names defaults such as protocol="TCP" too.
func (x keyIndex) countMatches(item *yaml.Node, wanted map[string]string) int {
	matched := 0
	for name, want := range wanted {
		value := x.field(item, name)
		if value == nil {
			continue
		}
		if got, err := keyText(value); err != nil || got != want {
			return 0
		}
		matched++
	}
	return matched
}

// cutValue reads a quoted string, or bare text up to one of the terminators.
func cutValue(text, terminators string) (value, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		value, _ = strconv.Unquote(quoted)
		return value, text[len(quoted):]
	}
	if end := strings.IndexAny(text, terminators); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
