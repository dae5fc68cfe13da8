package project

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// order returns the names with each after those that its edges name, and otherwise as they were. It reports unknown
// names and cycles.
func (r *reader) order(names []string, edges map[string][]*yaml.Node, key, noun string) []string {
	const waiting, open, done = 1, 2, 3
	states := make(map[string]int, len(names))
	for _, name := range names {
		states[name] = waiting
	}
	var (
		ordered, path []string
		visit         func(name string)
	)
	visit = func(name string) {
		states[name], path = open, append(path, name)
		for _, edge := range edges[name] {
			switch state := states[edge.Value]; {
			case state == waiting:
				visit(edge.Value)
			case state == open:
				r.fail(edge, "%s makes a cycle: %s", key, cycleOf(path, edge.Value))
			case state != done && edge.Value != "":
				r.fail(edge, "%s: there is no %s %q%s", key, noun, edge.Value, r.suggest(edge.Value, names))
			}
		}
		states[name], path, ordered = done, path[:len(path)-1], append(ordered, name)
	}
	for _, name := range names {
		if states[name] == waiting {
			visit(name)
		}
	}
	return ordered
}

// cycleOf shows the end of a path, from the name that it has come back to.
func cycleOf(path []string, name string) string {
	const mostShown = 10
	shown := path[max(0, len(path)-mostShown):]
	if start := slices.Index(shown, name); start >= 0 {
		return strings.Join(shown[start:], " -> ") + " -> " + name
	}
	return name + " -> ... -> " + strings.Join(shown, " -> ") + " -> " + name
}
