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
func PrintResult(s *Stream, result *rollout.Result, took string) {
	PrintActions(s, result.Objects)
	switch {
	case result.DryRun:
		s.Printf("%s dry run%s; nothing was written\n", s.paint(good, "✓"), tally(result.Objects))
	case result.Verdict == rollout.Healthy && len(result.Objects) == 0:
		s.Printf("%s nothing to do\n", s.paint(good, "✓"))
	case result.Verdict == rollout.Healthy:
		s.Printf("%s %s%s after %s%s\n", s.paint(good, "✓"), releasePrefix(result), successWord(result.Objects), took, tally(result.Objects))
	case result.Verdict == rollout.Unknown:
		s.Printf("%s %sdone in %s%s; health was not checked\n", s.paint(accent, "•"), releasePrefix(result), took, tally(result.Objects))
	default:
		printFailure(s, result.Verdict, result.Objects, result.Problems, took)
	}
}

// PrintActions lists what changed. Unchanged objects are only counted.
func PrintActions(s *Stream, objects []rollout.ObjectResult) {
	for _, object := range objects {
		switch object.Action {
		case "", rollout.Unchanged:
		case rollout.Kept:
			s.Printf("%s %s: %s\n", Sanitize(object.ID.Short()), s.paint(caution, "kept"), Sanitize(object.Message))
		default:
			s.Line(object.ID.Short() + " " + string(object.Action))
		}
	}
}

// releasePrefix returns the start of a sentence about a release, as in "shop revision 3 ", or "" without a release.
func releasePrefix(result *rollout.Result) string {
	switch {
	case result.Release == "":
		return ""
	case result.Revision == 0:
		return Sanitize(result.Release) + " "
	default:
		return fmt.Sprintf("%s revision %d ", Sanitize(result.Release), result.Revision)
	}
}

// successWord returns "gone" if every object was deleted. The verdict is then Healthy, but that word would mislead.
func successWord(objects []rollout.ObjectResult) string {
	remains := func(o rollout.ObjectResult) bool { return o.Health != health.Missing && o.Action != rollout.Kept }
	if !slices.ContainsFunc(objects, remains) {
		return "gone"
	}
	return "healthy"
}

// tally counts the objects by action, as in " (2 created, 1 unchanged)".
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
		counts[action]++
		if counts[action] == 1 && action != "" {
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

func printFailure(s *Stream, verdict rollout.Verdict, objects []rollout.ObjectResult, problems []health.Problem, took string) {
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
				s.Printf("\n%s %s after %s: %s\n", s.paint(bad, "✗ "+what), outcome, took, Sanitize(problem.Message))
			} else {
				s.Printf("\n%s: %s\n", s.paint(caution, "! "+what), Sanitize(problem.Message))
			}
			printEvidence(s, problem)
		}
	}
	if len(problems) == 0 {
		s.Printf("\n%s after %s\n", s.paint(bad, "✗ "+outcome), took)
	}
	separator := "\n"
	for _, object := range objects {
		if !explained[object.ID] && (object.Health == health.Progressing || object.Health == health.Terminating) {
			name := Sanitize(object.ID.Short())
			s.Printf("%s%s %s was still %s: %s\n", separator, s.paint(caution, "…"), name, object.Health, Sanitize(object.Message))
			separator = ""
		}
	}
}

func printEvidence(s *Stream, problem health.Problem) {
	section := func(title string, lines []string) {
		if len(lines) == 0 {
			return
		}
		s.Printf("\n  %s\n", s.paint(strong, title))
		for _, line := range lines {
			s.Line("    " + line)
		}
	}
	section("Last log lines of "+problem.Pod+":", problem.Logs)
	section("Events:", problem.Events)
	if problem.Hint != "" {
		s.Printf("\n  %s\n", s.paint(accent, problem.Hint))
	}
}

// PrintRollback says how the automatic rollback after a failed result went.
func PrintRollback(s *Stream, result *rollout.Result, took string) {
	rollback := result.Rollback
	name := result.Release
	if name == "" && len(result.Objects) > 0 {
		name = result.Objects[0].ID.Short()
	}
	what := fmt.Sprintf("rolled %s back to revision %d", name, rollback.Revision)
	if rollback.Revision == 0 {
		what = fmt.Sprintf("put %s back as it was before", name)
	}
	s.Printf("\n")
	PrintActions(s, rollback.Objects)
	switch rollback.Verdict {
	case rollout.Healthy:
		s.Printf("%s %s; healthy after %s\n", s.paint(good, "↩"), Sanitize(what), took)
	case rollout.Unknown:
		s.Printf("%s %s; health was not checked\n", s.paint(accent, "↩"), Sanitize(what))
	default:
		s.Printf("%s the rollback of %s did not succeed either\n", s.paint(bad, "↩"), Sanitize(name))
		printFailure(s, rollback.Verdict, rollback.Objects, rollback.Problems, took)
	}
}

// Plural returns a count with its noun, as in "2 objects".
func Plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
