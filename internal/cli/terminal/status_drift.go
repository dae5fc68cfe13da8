package terminal

import (
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
)

// mostUnchecked is how many of the objects that were not compared are named.
const mostUnchecked = 5

// driftSection is empty unless drift was asked for.
func driftSection(s *Stream, g *graph.Graph) []string {
	var lines []string
	switch {
	case g.Drift == nil:
		return nil
	case len(g.Drift) > 0:
		lines = []string{"", s.paint(strong, "Drift:")}
	case len(g.DriftUnchecked) > 0:
		lines = []string{"", "No drift in the objects that could be compared."}
	default:
		lines = []string{"", "No drift."}
	}
	for _, field := range g.Drift {
		lines = append(lines, driftLines(s, field, g.Namespace)...)
	}
	for i, id := range g.DriftUnchecked {
		if i == mostUnchecked {
			return append(lines, s.paint(faint, fmt.Sprintf("  and %d more", len(g.DriftUnchecked)-i)))
		}
		lines = append(lines, "  "+s.paint(faint, qualifiedName(id, g.Namespace)+": not compared"))
	}
	return lines
}

// driftLines gives a field one line, and below that a diff if its values are long.
func driftLines(s *Stream, field graph.Drift, namespace string) []string {
	name := s.paint(caution, qualifiedName(field.Object, namespace))
	if field.Path == "" {
		return []string{"  " + name + ": missing from the cluster"}
	}
	diff := objectdiff.Values(field.Manifest, field.Live)
	wanted, live := Sanitize(string(field.Manifest)), Sanitize(string(field.Live))
	what := string(field.Type)
	switch {
	case diff != nil:
	case field.Manifest != nil && field.Live != nil:
		what = wanted + " → " + live
	case field.Manifest != nil:
		what += ", was " + wanted
	case field.Live != nil:
		what += " " + live
	}
	switch {
	case field.By == "":
	case field.At.IsZero(): // The server notes no time for a write to the scale subresource.
		what += s.paint(faint, fmt.Sprintf(" (by %s)", field.By))
	default:
		what += s.paint(faint, fmt.Sprintf(" (by %s, %s)", field.By, field.At.Local().Format(time.DateTime)))
	}
	lines := []string{fmt.Sprintf("  %s %s: %s", name, Sanitize(field.Path), what)}
	for _, line := range diff {
		text := Sanitize(line.String())
		switch line.Type {
		case objectdiff.Removed:
			text = s.paint(bad, text)
		case objectdiff.Added:
			text = s.paint(good, text)
		case objectdiff.Note:
			text = s.paint(faint, text)
		}
		lines = append(lines, "    "+text)
	}
	return lines
}
