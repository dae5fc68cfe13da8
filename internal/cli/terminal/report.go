package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// PrintResult says what happened, why, and what to do next. took is how long it all took.
func PrintResult(c *Stream, result *rollout.Result, took string) {
	PrintActions(c, result.Objects)
	switch {
	case result.DryRun:
		c.Printf("%s dry run%s; nothing was written\n", c.Paint(Good, "✓"), Tally(result.Objects))
	case result.Verdict == rollout.Healthy && len(result.Objects) == 0:
		c.Printf("%s nothing to do\n", c.Paint(Good, "✓"))
	case result.Verdict == rollout.Healthy:
		c.Printf("%s %s%s after %s%s\n", c.Paint(Good, "✓"), subject(result), successWord(result.Objects), took, Tally(result.Objects))
	case result.Verdict == rollout.Unknown:
		c.Printf("%s %sdone in %s%s; health was not checked\n", c.Paint(Accent, "•"), subject(result), took, Tally(result.Objects))
	default:
		printFailure(c, result.Verdict, result.Objects, result.Problems, took)
	}
}

// PrintActions lists what changed. Unchanged objects are only counted.
func PrintActions(c *Stream, objects []rollout.ObjectResult) {
	for _, object := range objects {
		switch object.Action {
		case "", rollout.Unchanged:
		case rollout.Kept:
			c.Printf("%s %s: %s\n", Sanitize(object.ID.Short()), c.Paint(Caution, "kept"), Sanitize(object.Message))
		default:
			c.Line(object.ID.Short() + " " + string(object.Action))
		}
	}
}

func subject(result *rollout.Result) string {
	switch {
	case result.Release == "":
		return ""
	case result.Revision == 0:
		return Sanitize(result.Release) + " "
	default:
		return fmt.Sprintf("%s revision %d ", Sanitize(result.Release), result.Revision)
	}
}

// Something deleted is not "healthy" to a reader, whatever its verdict is called.
func successWord(objects []rollout.ObjectResult) string {
	remains := func(o rollout.ObjectResult) bool { return o.Health != health.Missing && o.Action != rollout.Kept }
	if !slices.ContainsFunc(objects, remains) {
		return "gone"
	}
	return "healthy"
}

func Tally(objects []rollout.ObjectResult) string {
	actions := make([]rollout.Action, len(objects))
	for i, object := range objects {
		actions[i] = object.Action
	}
	if counts := countActions(actions); len(counts) > 0 {
		return " (" + strings.Join(counts, ", ") + ")"
	}
	return ""
}

func countActions(actions []rollout.Action) []string {
	counts := map[rollout.Action]int{}
	var order []rollout.Action
	for _, action := range actions {
		if counts[action]++; counts[action] == 1 && action != "" {
			order = append(order, action)
		}
	}
	slices.Sort(order)
	phrases := make([]string, len(order))
	for i, action := range order {
		phrases[i] = fmt.Sprintf("%d %s", counts[action], action)
	}
	return phrases
}

func printFailure(c *Stream, verdict rollout.Verdict, objects []rollout.ObjectResult, problems []health.Problem, took string) {
	outcome := "failed"
	if verdict == rollout.Timeout {
		outcome = "timed out"
	}
	explained := map[manifest.ID]bool{}
	for _, severity := range []health.Severity{health.SeverityError, health.SeverityWarning} {
		for _, problem := range problems {
			if problem.Severity != severity {
				continue
			}
			explained[problem.Object] = true
			what := problem.Object.Short()
			if problem.Object.Name == "" {
				what = "the run"
			}
			if severity == health.SeverityError {
				c.Printf("\n%s %s after %s: %s\n", c.Paint(Bad, "✗ "+what), outcome, took, Sanitize(problem.Message))
			} else {
				c.Printf("\n%s: %s\n", c.Paint(Caution, "! "+what), Sanitize(problem.Message))
			}
			printEvidence(c, problem)
		}
	}
	if len(problems) == 0 {
		c.Printf("\n%s after %s\n", c.Paint(Bad, "✗ "+outcome), took)
	}
	separator := "\n"
	for _, object := range objects {
		if !explained[object.ID] && (object.Health == health.Progressing || object.Health == health.Terminating) {
			c.Printf("%s%s %s was still %s: %s\n", separator, c.Paint(Caution, "…"), Sanitize(object.ID.Short()), object.Health, Sanitize(object.Message))
			separator = ""
		}
	}
}

func printEvidence(c *Stream, problem health.Problem) {
	section := func(title string, lines []string) {
		if len(lines) == 0 {
			return
		}
		c.Printf("\n  %s\n", c.Paint(Strong, title))
		for _, line := range lines {
			c.Line("    " + line)
		}
	}
	section("Last log lines of "+problem.Pod+":", problem.Logs)
	section("Events:", problem.Events)
	if problem.Hint != "" {
		c.Printf("\n  %s\n", c.Paint(Accent, problem.Hint))
	}
}

func PrintRollback(c *Stream, result *rollout.Result, took string) {
	rollback := result.Rollback
	name := result.Release
	if name == "" && len(result.Objects) > 0 {
		name = result.Objects[0].ID.Short()
	}
	what := fmt.Sprintf("rolled %s back to revision %d", name, rollback.Revision)
	if rollback.Revision == 0 {
		what = fmt.Sprintf("put %s back as it was before", name)
	}
	c.Printf("\n")
	PrintActions(c, rollback.Objects)
	switch rollback.Verdict {
	case rollout.Healthy:
		c.Printf("%s %s; healthy after %s\n", c.Paint(Good, "↩"), Sanitize(what), took)
	case rollout.Unknown:
		c.Printf("%s %s; health was not checked\n", c.Paint(Accent, "↩"), Sanitize(what))
	default:
		c.Printf("%s the rollback of %s did not succeed either\n", c.Paint(Bad, "↩"), Sanitize(name))
		printFailure(c, rollback.Verdict, rollback.Objects, rollback.Problems, took)
	}
}

// Plural returns a count with its noun, as in "2 objects".
func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
