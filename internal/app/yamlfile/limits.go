package yamlfile

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

// maxValues counts what aliases expand to. docs/input.md states it.
const maxValues = 100_000

// Admit reports whether a document is safe to walk. The YAML library's own checks are not enough: they come too late
// for a List that contains itself, and they build an error message for every pair of repeated keys.
func (r *Reader) Admit(root *yaml.Node) bool { return r.admit(root, map[*yaml.Node]bool{}) }

func (r *Reader) admit(node *yaml.Node, open map[*yaml.Node]bool) bool {
	r.values++
	if r.values > maxValues {
		r.Fail(node, "the file has more values than the limit of %d, counting what its aliases expand to", maxValues)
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
		}
		if !r.admit(inner, open) {
			return false
		}
	}
	return true
}
