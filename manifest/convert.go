package manifest

import (
	"slices"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// noBreakSpace comes with text copied from a web page.
const noBreakSpace = "\u00A0"

// converter turns a syntax tree into the values that unstructured objects hold.
type converter struct {
	damaged    bool
	aliasBytes *atomic.Int64 // shared by the whole input, so that many small bombs count as one
	sizes      map[*yaml.Node]int64
	inAlias    bool
	at         path
	// merges counts the merges (<<) that the node is inside. Each copies all keys within it, so they count as depth.
	merges int

	notes   []note
	refusal *note // a limit was passed; the value is unusable
}

// note is an input error or a warning from the conversion. It becomes an [Error] once its object is known.
type note struct {
	at      path
	line    int
	message string // continues a sentence that starts with the field
	warning bool
}

func (c *converter) reject(node *yaml.Node, message string) {
	c.notes = append(c.notes, note{at: slices.Clone(c.at), line: node.Line, message: message})
}

func (c *converter) warn(node *yaml.Node, message string) {
	if !c.inAlias { // Inside an alias, the warning has been given at the anchor.
		c.notes = append(c.notes, note{at: slices.Clone(c.at), line: node.Line, message: message, warning: true})
	}
}

func (c *converter) value(node *yaml.Node) any {
	if c.refusal == nil && len(c.at)+c.merges > maxDepth {
		c.refusal = &note{line: node.Line, message: errDepth.Error()}
	}
	if c.refusal != nil {
		return nil
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.alias(node)
	case yaml.MappingNode:
		return c.mapping(node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			c.at = append(c.at, indexStep(i))
			items[i] = c.value(item)
			c.at = c.at[:len(c.at)-1]
		}
		return items
	}
	value, err := jsonValue(node)
	if err != nil {
		c.reject(node, err.Error())
	}
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		c.warn(node, "starts with a YAML tag, which is dropped; write a value that starts with ! in quotes")
	}
	c.checkEncoding(node)
	return value
}

func (c *converter) checkEncoding(node *yaml.Node) {
	if c.damaged && strings.Contains(node.Value, textfile.LostCharacter) {
		c.reject(node, "holds bytes that are not valid text; save the file as UTF-8")
	}
}

// mapping applies keys and merges in the order written, as kubectl does. In the YAML specification a merge never
// wins over a key.
func (c *converter) mapping(node *yaml.Node) map[string]any {
	fields := make(map[string]any, len(node.Content)/2)
	var merged map[string]bool // keys whose value came from a merge
	for i := 0; i < len(node.Content) && c.refusal == nil; i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		if isMerge(keyNode) {
			if merged == nil {
				merged = map[string]bool{}
			}
			c.merge(keyNode, valueNode, fields, merged)
			continue
		}
		if keyNode.Kind == yaml.AliasNode && !c.charge(keyNode) {
			break
		}
		key, err := keyText(keyNode)
		if err != nil {
			c.reject(keyNode, err.Error())
			continue
		}
		c.checkEncoding(keyNode)
		c.at = append(c.at, keyStep(key))
		if keyNode.Style == 0 && strings.HasPrefix(key, noBreakSpace) {
			c.warn(keyNode, "starts with a no-break space (U+00A0), which does not indent")
		}
		if _, repeated := fields[key]; repeated && !merged[key] {
			message := "is repeated; the last value counts"
			if len(c.at) == 1 && key == "kind" {
				message += " (is a --- missing between two objects?)"
			}
			c.warn(keyNode, message)
		}
		delete(merged, key)
		fields[key] = c.value(valueNode)
		c.at = c.at[:len(c.at)-1]
	}
	return fields
}

func (c *converter) merge(keyNode, valueNode *yaml.Node, fields map[string]any, merged map[string]bool) {
	var replaced []string
	for _, source := range slices.Backward(mergeSources(valueNode)) {
		if followAlias(source).Kind != yaml.MappingNode {
			c.reject(source, "has a merge (<<) of something that is not a map")
			continue
		}
		c.merges++
		values, _ := c.value(source).(map[string]any)
		c.merges--
		for key, value := range values {
			if _, present := fields[key]; present && !merged[key] {
				replaced = append(replaced, key)
			}
			fields[key], merged[key] = value, true
		}
	}
	slices.Sort(replaced)
	for _, key := range replaced {
		c.at = append(c.at, keyStep(key))
		c.warn(keyNode, "is replaced by the merge (<<) that follows it; put the merge first")
		c.at = c.at[:len(c.at)-1]
	}
}

func isMerge(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Value == "<<" && key.Tag == "!!merge"
}

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// alias returns a copy of the anchored value, so that objects share no map.
func (c *converter) alias(node *yaml.Node) any {
	if !c.charge(node) {
		return nil
	}
	outer := c.inAlias
	c.inAlias = true
	value := c.value(node.Alias)
	c.inAlias = outer
	return value
}

// charge counts an alias's whole expansion against the limit before any of it is made.
func (c *converter) charge(alias *yaml.Node) bool {
	if c.inAlias {
		return true
	}
	if c.sizes == nil {
		c.sizes = map[*yaml.Node]int64{}
	}
	// A size that is too large by itself is not added, so that it does not fail the other documents.
	if size := c.size(alias.Alias); size > maxAliasBytes || c.aliasBytes.Add(size) > maxAliasBytes {
		c.refusal = &note{line: alias.Line, message: errAliasSize.Error()}
	}
	return c.refusal == nil
}

// size returns a node's expanded size, or more than the limit if it is too large or contains itself.
func (c *converter) size(node *yaml.Node) int64 {
	node = followAlias(node)
	if node.Anchor != "" {
		if size, known := c.sizes[node]; known {
			return size
		}
		c.sizes[node] = maxAliasBytes + 1
	}
	size := int64(valueBytes + len(node.Value))
	for _, child := range node.Content {
		size = min(size+c.size(child), maxAliasBytes+1)
	}
	if node.Anchor != "" {
		c.sizes[node] = size
	}
	return size
}
