package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
)

// A drifted value is cut to this many characters. JSON has it whole.
const longestValue = 100

// StatusLines returns the report, safe to print. A live screen has the problems first, since its end may be cut off.
func StatusLines(c *Stream, g *graph.Graph, all, live bool) []string {
	head := []string{statusHeadline(c, g)}
	if g.Chart.Name != "" {
		head = append(head, c.Paint(Faint, strings.TrimSuffix(fmt.Sprintf("  chart %s, app version %s", ChartName(g.Chart), g.Chart.AppVersion), ", app version ")))
	}
	var text strings.Builder
	for _, problem := range g.Problems {
		printProblem(&Stream{Writer: &text, colour: c.colour}, g, problem)
	}
	problems := strings.Split(text.String(), "\n")
	problems = problems[:len(problems)-1]
	var details []string
	if len(g.Hooks) > 0 {
		details = slices.Concat([]string{"", c.Paint(Strong, "Hooks:")}, hookLines(c, g))
	}
	if len(g.Drift) > 0 {
		details = slices.Concat(details, []string{"", c.Paint(Strong, "Drift:")}, driftLines(c, g.Drift, g.Namespace))
	} else if g.Drift != nil {
		details = append(details, "", "No drift.")
	}
	if live {
		for _, warning := range g.Warnings {
			details = append(details, c.Paint(Caution, "warning: ")+Sanitize(warning))
		}
	}
	tree := append([]string{""}, fittedTree(c, g, all, len(head)+len(problems)+len(details)+2)...)
	if live {
		return slices.Concat(head, problems, tree, details)
	}
	return slices.Concat(head, tree, details, problems)
}

// fittedTree folds further and cuts long lines only on a terminal, where the rest of the report takes some rows.
func fittedTree(c *Stream, g *graph.Graph, all bool, taken int) []string {
	lines := newTree(c, g, all).lines(false)
	if !c.terminal {
		return lines
	}
	width, height := c.Size()
	if !all && len(lines) > height-taken {
		lines = newTree(c, g, all).lines(true)
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.ReplaceAll(line, "\t", " "), width, "…")
	}
	return lines
}

func statusHeadline(c *Stream, g *graph.Graph) string {
	state := health.State(g.Verdict)
	line := c.Paint(stateStyle(state), fmt.Sprintf("%s %s: %s", stateMark(state), graphName(g), g.Verdict))
	if g.Release != "" {
		tool := map[graph.Tool]string{graph.Helm: "Helm", graph.Landfall: "Landfall"}[g.Tool]
		line += Sanitize(fmt.Sprintf(" (%s release in %s; revision %d, %s)", tool, g.Namespace, g.Number, g.Status))
	}
	if g.Stale != "" {
		line += c.Paint(Caution, " out of date: "+g.Stale)
	}
	return line
}

func graphName(g *graph.Graph) string {
	if g.Release == "" && len(g.Objects) > 0 {
		return g.Objects[0].ID.Short()
	}
	return g.Release
}

func printProblem(c *Stream, g *graph.Graph, problem health.Problem) {
	name := g.Release
	if problem.Object.Name != "" {
		name = placedName(problem.Object, g.Namespace)
	}
	if problem.Severity == health.SeverityError {
		name = c.Paint(Bad, "✗ "+name)
	} else {
		name = c.Paint(Caution, "! "+name)
	}
	c.Printf("\n%s: %s\n", name, Sanitize(problem.Message))
	printEvidence(c, problem)
}

func hookLines(c *Stream, g *graph.Graph) []string {
	var lines []string
	for _, hook := range g.Hooks {
		mark := c.Paint(Faint, "·")
		if state, ran := map[string]health.State{"Succeeded": health.Healthy, "Failed": health.Failed, "Running": health.Progressing}[hook.Phase]; ran {
			mark = c.Paint(stateStyle(state), stateMark(state))
		}
		outcome := strings.ToLower(cmp.Or(hook.Phase, "not run"))
		if !hook.Started.IsZero() {
			outcome += ", started " + hook.Started.Local().Format(time.DateTime)
		}
		lines = append(lines, "  "+mark+Sanitize(fmt.Sprintf(" %s/%s (%s): %s", strings.ToLower(hook.Kind), hook.Name, strings.Join(hook.Events, ", "), outcome)))
	}
	return lines
}

func driftLines(c *Stream, drift []graph.Drift, namespace string) []string {
	shown := func(value []byte) string { return ansi.Truncate(Sanitize(string(value)), longestValue, "…") }
	var lines []string
	for _, field := range drift {
		what := string(field.Type)
		switch {
		case field.Manifest != nil && field.Live != nil:
			what = shown(field.Manifest) + " → " + shown(field.Live)
		case field.Manifest != nil:
			what += ", was " + shown(field.Manifest)
		case field.Live != nil:
			what += " " + shown(field.Live)
		}
		switch {
		case field.By == "":
		case field.At.IsZero(): // The server notes no time for a write to the scale subresource.
			what += c.Paint(Faint, fmt.Sprintf(" (by %s)", field.By))
		default:
			what += c.Paint(Faint, fmt.Sprintf(" (by %s, %s)", field.By, field.At.Local().Format(time.DateTime)))
		}
		lines = append(lines, fmt.Sprintf("  %s %s: %s", c.Paint(Caution, placedName(field.Object, namespace)), Sanitize(field.Path), what))
	}
	return lines
}

// ChartName returns a chart's name and version as Helm prints them, or "" if there is no chart.
func ChartName(chart helm.Chart) string {
	return strings.Trim(chart.Name+"-"+chart.Version, "-")
}
