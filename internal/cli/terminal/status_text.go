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
	"github.com/landfall-dev/landfall/internal/app/phrase"
)

// StatusLines returns the report, safe to print. A live screen has the problems first, since its end may be cut off.
func StatusLines(s *Stream, g *graph.Graph, all, live bool) []string {
	origin := originLines(s, g.Revision, imagesLabel(g.Info), all)
	head := slices.Concat([]string{statusHeadline(s, g)}, origin, keptRulesLines(s, g), syncLines(s, g, time.Now()))
	var text strings.Builder
	for _, problem := range g.Problems {
		printProblem(&Stream{Writer: &text, colour: s.colour}, g, problem)
	}
	printLastFailure(&Stream{Writer: &text, colour: s.colour}, g, all)
	problems := strings.Split(text.String(), "\n")
	problems = problems[:len(problems)-1]
	var details []string
	if len(g.Hooks) > 0 {
		details = slices.Concat([]string{"", s.paint(strong, "Hooks:")}, hookLines(s, g))
	}
	details = append(details, driftSection(s, g)...)
	if seen := syncDriftLines(s, g); len(seen) > 0 {
		details = slices.Concat(details, []string{"", s.paint(strong, "Drift that the sync saw:")}, seen)
	}
	if presumed := presumedInGraph(g); presumed != "" {
		details = append(details, "", s.paint(caution, "! "+presumed))
	}
	if live {
		for _, warning := range g.Warnings {
			details = append(details, s.paint(caution, "warning: ")+Sanitize(warning))
		}
	}
	tree := append([]string{""}, fittedTree(s, g, all, len(head)+len(problems)+len(details)+2)...)
	if len(g.Objects) == 0 && g.Sync != nil {
		tree = nil
	}
	if live {
		return slices.Concat(head, problems, tree, details)
	}
	return slices.Concat(head, tree, details, problems)
}

// fittedTree returns the lines of the tree. On a terminal it cuts long lines, and folds healthy objects if the tree
// does not fit beside the rows that the rest of the report has taken.
func fittedTree(s *Stream, g *graph.Graph, all bool, taken int) []string {
	lines := newTree(s, g, all).lines(false)
	if !s.terminal {
		return lines
	}
	width, height := s.Size()
	if !all && len(lines) > height-taken {
		lines = newTree(s, g, all).lines(true)
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(strings.ReplaceAll(line, "\t", " "), width, "…")
	}
	return lines
}

func statusHeadline(s *Stream, g *graph.Graph) string {
	state := health.State(g.Verdict)
	line := s.paint(stateStyle(state), fmt.Sprintf("%s %s: %s", stateMark(state), graphName(g), g.Verdict))
	if g.Release != "" {
		tool := map[graph.Tool]string{graph.Helm: "Helm", graph.Landfall: "Landfall"}[g.Tool]
		line += s.paint(stateStyle(state), " now")
		line += Sanitize(fmt.Sprintf(" (%s release in %s; %s)", tool, g.Namespace, phrase.Result(g.Revision)))
	}
	if g.Stale != "" {
		line += s.paint(caution, " out of date: "+g.Stale)
	}
	return line
}

func graphName(g *graph.Graph) string {
	if g.Release == "" && len(g.Objects) > 0 {
		return g.Objects[0].ID.Short()
	}
	return g.Release
}

func printProblem(s *Stream, g *graph.Graph, problem health.Problem) {
	if problem.Reason == "RevisionFailed" && g.LastFailure != nil {
		return // printLastFailure says more.
	}
	name := g.Release
	if problem.Object.Name != "" {
		name = qualifiedName(problem.Object, g.Namespace)
	}
	if problem.Severity == health.SeverityError {
		name = s.paint(bad, "✗ "+name)
	} else {
		name = s.paint(caution, "! "+name)
	}
	s.Printf("\n%s: %s\n", name, Sanitize(problem.Message))
	printEvidence(s, problem)
}

// hookStates maps the phases of a hook that has run to states of health.
var hookStates = map[string]health.State{"Succeeded": health.Healthy, "Failed": health.Failed, "Running": health.Progressing}

func hookLines(s *Stream, g *graph.Graph) []string {
	var lines []string
	for _, hook := range g.Hooks {
		mark := s.paint(faint, "·")
		if state, ran := hookStates[hook.Phase]; ran {
			mark = s.mark(state)
		}
		outcome := strings.ToLower(cmp.Or(hook.Phase, "not run"))
		if !hook.Started.IsZero() {
			outcome += ", started " + hook.Started.Local().Format(time.DateTime)
		}
		text := fmt.Sprintf(" %s/%s (%s): %s", strings.ToLower(hook.Kind), hook.Name, strings.Join(hook.Events, ", "), outcome)
		lines = append(lines, "  "+mark+Sanitize(text))
	}
	return lines
}
