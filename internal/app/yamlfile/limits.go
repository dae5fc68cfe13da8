package yamlfile

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The limits count what aliases expand to. docs/input.md states that of the values.
const (
	maxValues = 100_000
	maxBytes  = 16 << 20
)

// Admit reports whether a document is safe to walk. The YAML library's own checks are not enough: they come too late
// for a List that contains itself, and they build an error message for every pair of repeated keys.
func (r *Reader) Admit(root *yaml.Node) bool { return r.admit(root, map[*yaml.Node]bool{}) }

func (r *Reader) admit(node *yaml.Node, open map[*yaml.Node]bool) bool {
	r.values++
	if most := cmp.Or(r.MostValues, maxValues); r.values > most {
		r.Fail(node, "the file has more values than the limit of %d, counting what its aliases expand to", most)
		return false
	}
	r.bytes += len(cmp.Or(node.Alias, node).Value)
	if r.bytes > maxBytes {
		r.Fail(node, "the file is larger than the limit of %d MiB, counting what its aliases expand to", maxBytes>>20)
		return false
	}
	if open[node.Alias] {
		r.Fail(node, "the anchored value contains itself")
		return false
	}
	node = cmp.Or(node.Alias, node)
	open[node] = true
	defer delete(open, node)
	lines := map[string]int{}
	for i, inner := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if line, repeated := lines[inner.Value]; repeated {
				r.Fail(inner, "mapping key %q already defined at line %d", inner.Value, line)
				return false
			}
			lines[inner.Value] = inner.Line
			if inner.Tag == "!!merge" && slices.ContainsFunc(mergedBy(node.Content[i+1]), isNoMap) {
				r.Fail(inner, "<< must merge a map")
				return false
			}
		}
		if !r.admit(inner, open) {
			return false
		}
	}
	return true
}

func isNoMap(node *yaml.Node) bool { return cmp.Or(node.Alias, node).Kind != yaml.MappingNode }
