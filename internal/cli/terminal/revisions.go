package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"sigs.k8s.io/yaml"

	"github.com/landfall-dev/landfall/graph"
)

// PrintYAML prints a document. The encoder escapes control characters, and Sanitize would change a value that must
// come back as it was.
func PrintYAML(s *Stream, document map[string]any) error {
	text, err := yaml.Marshal(document)
	if err != nil {
		return err
	}
	if s.terminal {
		s.Lines(string(text)) // The encoder leaves the characters that reorder text.
		return nil
	}
	_, err = s.Write(text)
	return err
}

// PrintComparison prints how two revisions differ: the chart, the keys of its values, and each object and hook.
func PrintComparison(s *Stream, c *graph.Comparison) {
	between := fmt.Sprintf("revisions %d and %d", c.From.Number, c.To.Number)
	if !c.Differs() {
		s.Success("no differences between " + between)
		return
	}
	var counts []string
	if c.From.Chart != c.To.Chart {
		counts = append(counts, "the chart")
		s.Printf("%s %s\n\n", s.paint(strong, "chart:"),
			Sanitize(cmp.Or(chartAndApp(c.From.Chart), "none")+" → "+cmp.Or(chartAndApp(c.To.Chart), "none")))
	}
	if len(c.Values) > 0 {
		counts = append(counts, Plural(len(c.Values), "value"))
		s.Printf("%s\n", s.paint(strong, "values:"))
		for _, value := range c.Values {
			s.Line("  " + value.Key + " " + string(value.Type))
		}
		s.Printf("\n")
	}
	if len(c.Objects) > 0 {
		counts = append(counts, Plural(len(c.Objects), "object"))
		printObjectDiffs(s, "", c.Objects)
	}
	if len(c.Hooks) > 0 {
		counts = append(counts, Plural(len(c.Hooks), "hook"))
		printObjectDiffs(s, "hook ", c.Hooks)
	}
	s.Line(between + " differ in " + strings.Join(counts, ", "))
}

func printObjectDiffs(s *Stream, prefix string, diffs []graph.ObjectDiff) {
	for _, diff := range diffs {
		where := ""
		if diff.Object.Namespace != "" {
			where = " in " + diff.Object.Namespace
		}
		s.Printf("%s\n", s.paint(strong, prefix+diff.Object.Short()+where+" "+string(diff.Type)))
		printUnified(s, diff.Diff)
		s.Printf("\n")
	}
}

// printUnified prints a unified diff in colour, without the two lines that name its sides.
func printUnified(s *Stream, diff string) {
	lineStyles := map[byte]ansi.Style{'+': good, '-': bad, '@': accent}
	if strings.HasPrefix(diff, "---") {
		_, diff, _ = strings.Cut(diff, "\n")
		_, diff, _ = strings.Cut(diff, "\n")
	}
	for line := range strings.Lines(diff) {
		if style, ok := lineStyles[line[0]]; ok {
			s.Printf("%s\n", s.paint(style, strings.TrimSuffix(line, "\n")))
		} else {
			s.Line(strings.TrimSuffix(line, "\n"))
		}
	}
}
