package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// printResult says what happened, why, and what to do next. took is how long it all took.
func printResult(c *console, result *rollout.Result, took string) {
	printActions(c, result.Objects)
	switch {
	case result.DryRun:
		c.printf("%s dry run%s; nothing was written\n", c.paint(good, "✓"), tally(result.Objects))
	case result.Verdict == rollout.Healthy && len(result.Objects) == 0:
		c.printf("%s nothing to do\n", c.paint(good, "✓"))
	case result.Verdict == rollout.Healthy:
		c.printf("%s %s%s after %s%s\n", c.paint(good, "✓"), subject(result), successWord(result.Objects), took, tally(result.Objects))
	case result.Verdict == rollout.Unknown:
		c.printf("%s %sdone in %s%s; health was not checked\n", c.paint(accent, "•"), subject(result), took, tally(result.Objects))
	default:
		printFailure(c, result.Verdict, result.Objects, result.Problems, took)
	}
}

// printActions lists what changed. Unchanged objects are only counted.
func printActions(c *console, objects []rollout.ObjectResult) {
	for _, object := range objects {
		switch object.Action {
		case "", rollout.Unchanged:
		case rollout.Kept:
			c.printf("%s %s: %s\n", inert(object.ID.Short()), c.paint(caution, "kept"), inert(object.Message))
		default:
			c.line(object.ID.Short() + " " + string(object.Action))
		}
	}
}

func subject(result *rollout.Result) string {
	switch {
	case result.Release == "":
		return ""
	case result.Revision == 0:
		return inert(result.Release) + " "
	default:
		return fmt.Sprintf("%s revision %d ", inert(result.Release), result.Revision)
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

func tally(objects []rollout.ObjectResult) string {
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

func printFailure(c *console, verdict rollout.Verdict, objects []rollout.ObjectResult, problems []health.Problem, took string) {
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
				c.printf("\n%s %s after %s: %s\n", c.paint(bad, "✗ "+what), outcome, took, inert(problem.Message))
			} else {
				c.printf("\n%s: %s\n", c.paint(caution, "! "+what), inert(problem.Message))
			}
			printEvidence(c, problem)
		}
	}
	if len(problems) == 0 {
		c.printf("\n%s after %s\n", c.paint(bad, "✗ "+outcome), took)
	}
	separator := "\n"
	for _, object := range objects {
		if !explained[object.ID] && (object.Health == health.Progressing || object.Health == health.Terminating) {
			c.printf("%s%s %s was still %s: %s\n", separator, c.paint(caution, "…"), inert(object.ID.Short()), object.Health, inert(object.Message))
			separator = ""
		}
	}
}

func printEvidence(c *console, problem health.Problem) {
	section := func(title string, lines []string) {
		if len(lines) == 0 {
			return
		}
		c.printf("\n  %s\n", c.paint(strong, title))
		for _, line := range lines {
			c.line("    " + line)
		}
	}
	section("Last log lines of "+problem.Pod+":", problem.Logs)
	section("Events:", problem.Events)
	if problem.Hint != "" {
		c.printf("\n  %s\n", c.paint(accent, problem.Hint))
	}
}

func printRollback(c *console, result *rollout.Result, took string) {
	rollback := result.Rollback
	name := result.Release
	if name == "" && len(result.Objects) > 0 {
		name = result.Objects[0].ID.Short()
	}
	what := fmt.Sprintf("rolled %s back to revision %d", name, rollback.Revision)
	if rollback.Revision == 0 {
		what = fmt.Sprintf("put %s back as it was before", name)
	}
	c.printf("\n")
	printActions(c, rollback.Objects)
	switch rollback.Verdict {
	case rollout.Healthy:
		c.printf("%s %s; healthy after %s\n", c.paint(good, "↩"), inert(what), took)
	case rollout.Unknown:
		c.printf("%s %s; health was not checked\n", c.paint(accent, "↩"), inert(what))
	default:
		c.printf("%s the rollback of %s did not succeed either\n", c.paint(bad, "↩"), inert(name))
		printFailure(c, rollback.Verdict, rollback.Objects, rollback.Problems, took)
	}
}
