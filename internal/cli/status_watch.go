package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// followStatus returns what shows each state of a watched graph: a line of JSON, a redrawn screen,
// or the first report and then a line for each thing that changed.
func (a *app) followStatus(flags *statusFlags) func(*graph.Graph) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	screen, last := &region{console: a.out}, (*graph.Graph)(nil)
	return func(g *graph.Graph) error {
		switch {
		case flags.output.isJSON():
			return encoder.Encode(g)
		case a.out.terminal:
			screen.draw(nil, statusLines(a.out, g, flags.all, true))
		case last == nil:
			a.out.printf("%s\n\n", strings.Join(statusLines(a.out, g, flags.all, false), "\n"))
			a.printWarnings(g.Warnings)
		default:
			printStatusChanges(a.out, last, g)
			a.printWarnings(onlyIn(g.Warnings, last.Warnings, func(warning string) string { return warning }))
		}
		last = g
		return nil
	}
}

func printStatusChanges(c *console, before, after *graph.Graph) {
	for _, n := range onlyIn(before.Objects, after.Objects, func(n graph.Node) manifest.ID { return n.ID }) {
		c.line("- " + n.ID.Short() + " is no longer in the graph")
	}
	for _, n := range onlyIn(after.Objects, before.Objects, func(n graph.Node) graph.Node { return n }) {
		c.printf("%s\n", nodeLine(c, n, after.Namespace))
	}
	for _, problem := range onlyIn(after.Problems, before.Problems, func(p health.Problem) string { return p.Object.String() + p.Message }) {
		printProblem(c, after, problem)
	}
	for _, line := range onlyIn(driftLines(c, after.Drift, after.Namespace), driftLines(c, before.Drift, before.Namespace), strings.TrimSpace) {
		c.printf("%s\n", line)
	}
	if headline := statusHeadline(c, after); headline != statusHeadline(c, before) {
		c.printf("%s\n", headline)
	}
}

// onlyIn returns the items whose key none of the others has.
func onlyIn[T any, K comparable](items, others []T, key func(T) K) []T {
	known := map[K]bool{}
	for _, other := range others {
		known[key(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return known[key(item)] })
}
