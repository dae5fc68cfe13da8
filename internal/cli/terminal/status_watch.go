package terminal

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// FollowStatus returns a function that shows each state of a watched graph. It prints a line of JSON, or redraws a
// terminal. Elsewhere it prints the first report, and then a line for each thing that changes.
func FollowStatus(out, errOut *Stream, asJSON, all bool) func(*graph.Graph) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	screen := &region{stream: out}
	var last *graph.Graph
	return func(g *graph.Graph) error {
		switch {
		case asJSON:
			return encoder.Encode(g)
		case out.terminal:
			screen.draw(nil, StatusLines(out, g, all, true))
		case last == nil:
			out.Printf("%s\n\n", strings.Join(StatusLines(out, g, all, false), "\n"))
			errOut.Warnings(g.Warnings)
		default:
			printStatusChanges(out, last, g)
			errOut.Warnings(onlyIn(g.Warnings, last.Warnings, func(warning string) string { return warning }))
		}
		last = g
		return nil
	}
}

func printStatusChanges(s *Stream, before, after *graph.Graph) {
	for _, n := range onlyIn(before.Objects, after.Objects, func(n graph.Node) manifest.ID { return n.ID }) {
		s.Line("- " + n.ID.Short() + " is no longer in the graph")
	}
	for _, n := range onlyIn(after.Objects, before.Objects, func(n graph.Node) graph.Node { return n }) {
		s.Printf("%s\n", nodeLine(s, n, after.Namespace))
	}
	for _, problem := range onlyIn(after.Problems, before.Problems, func(p health.Problem) string { return p.Object.String() + p.Message }) {
		printProblem(s, after, problem)
	}
	if !reflect.DeepEqual(before.LastFailure, after.LastFailure) {
		printLastFailure(s, after, false)
	}
	ofField := func(field graph.Drift) string { return strings.Join(driftLines(s, field, after.Namespace), "\n") }
	for _, field := range onlyIn(after.Drift, before.Drift, ofField) {
		s.Printf("%s\n", ofField(field))
	}
	now := time.Now()
	ofSync := func(g *graph.Graph) []string { return slices.Concat(syncLines(s, g, now), syncDriftLines(s, g)) }
	for _, line := range onlyIn(ofSync(after), ofSync(before), strings.TrimSpace) {
		s.Printf("%s\n", line)
	}
	if headline := statusHeadline(s, after); headline != statusHeadline(s, before) {
		s.Printf("%s\n", headline)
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
