package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// printVerdict says how the run ended, why, and what to do next. took is how long it all took.
func printVerdict(s *Stream, result *rollout.Result, took string) {
	counts := tally(result.Objects, result.DryRun)
	switch {
	case result.DryRun:
		s.Printf("%s dry run%s; nothing was written\n", s.paint(good, "✓"), counts)
	case result.Verdict == rollout.Healthy && len(result.Objects) == 0:
		s.Printf("%s nothing to do\n", s.paint(good, "✓"))
	case result.Verdict == rollout.Healthy:
		counts += presumedSuffix(s, result.Objects)
		s.Printf("%s %s%s after %s%s\n", s.paint(good, "✓"), releasePrefix(result), successWord(result.Objects), took, counts)
	case result.Verdict == rollout.Unknown:
		s.Printf("%s %sdone in %s%s; health was not checked\n", s.paint(accent, "•"), releasePrefix(result), took, counts)
	default:
		printFailure(s, result.Verdict, result.Objects, result.Problems, took)
		printStoppedCanary(s, result.Canary)
	}
}

// printActions lists what changed, and what was kept. Unchanged objects are only counted.
func printActions(s *Stream, objects []rollout.ObjectResult, isDryRun bool) {
	for _, object := range objects {
		switch {
		case !isChange(object.Action):
		case object.Hook != "" && isDryRun:
			s.Line(nameOf(object.ID, object.Hook) + " would run")
		default:
			s.Line(nameOf(object.ID, object.Hook) + " " + string(object.Action))
		}
	}
	printKept(s, objects, "kept")
}

func isChange(action rollout.Action) bool {
	return action != "" && action != rollout.Unchanged && action != rollout.Kept
}

// printKept prints a line for each reason why objects are kept.
func printKept(s *Stream, objects []rollout.ObjectResult, verb string) {
	var kept fold
	for _, object := range objects {
		if object.Action == rollout.Kept {
			kept.add(nameOf(object.ID, object.Hook), strings.TrimSuffix(" "+verb+": "+object.Message, ": "))
		}
	}
	for _, line := range kept.take() {
		s.Printf("%s\n", s.paint(caution, line))
	}
}

func printNotes(s *Stream, notes string) {
	if notes = strings.Trim(notes, "\r\n"); strings.TrimSpace(notes) != "" {
		s.Printf("\n%s\n", s.paint(strong, "Notes:"))
		s.Lines(notes)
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

const testHook = "test"

func isDeleteHook(event string) bool { return event == "pre-delete" || event == "post-delete" }

// successWord words the verdict Healthy, which would mislead after a test, or if every object was deleted.
func successWord(objects []rollout.ObjectResult) string {
	isTest := func(o rollout.ObjectResult) bool { return o.Hook == testHook }
	remains := func(o rollout.ObjectResult) bool {
		if o.Hook != "" {
			return !isDeleteHook(o.Hook)
		}
		return o.Health != health.Missing && o.Action != rollout.Kept
	}
	switch {
	case slices.ContainsFunc(objects, isTest):
		return "passed its tests"
	case slices.ContainsFunc(objects, remains):
		return "healthy"
	case !slices.ContainsFunc(objects, func(o rollout.ObjectResult) bool { return o.Action != rollout.Kept }):
		return "left in place"
	default:
		return "gone"
	}
}

// tally counts the objects by action, and the hooks apart from them, as in " (2 created, 1 unchanged; 1 hook ran)".
func tally(objects []rollout.ObjectResult, isDryRun bool) string {
	var actions []rollout.Action
	for _, object := range objects {
		if object.Hook == "" {
			actions = append(actions, object.Action)
		}
	}
	var parts []string
	if counts := countActions(actions); len(counts) > 0 {
		parts = append(parts, strings.Join(counts, ", "))
	}
	switch hooks := len(objects) - len(actions); {
	case hooks > 0 && isDryRun:
		parts = append(parts, Plural(hooks, "hook")+" would run")
	case hooks > 0:
		parts = append(parts, Plural(hooks, "hook")+" ran")
	case len(parts) == 0:
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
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
	hooks := failedHooks(objects)
	explained := map[manifest.ID]bool{}
	for _, severity := range []health.Severity{health.SeverityError, health.SeverityWarning} {
		for _, problem := range problems {
			if problem.Severity != severity {
				continue
			}
			explained[problem.Object] = true
			what := nameOf(problem.Object, hooks[problem.Object])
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
	var unfinished fold
	for _, object := range objects {
		if object.Action == "" && object.Message == "not written" {
			unfinished.add(object.ID.Short(), " not written")
		}
		if !explained[object.ID] && (object.Health == health.Progressing || object.Health == health.Terminating) {
			unfinished.add(nameOf(object.ID, object.Hook), fmt.Sprintf(" still %s: %s", object.Health, object.Message))
		}
	}
	if !unfinished.isEmpty() {
		s.Printf("\n")
	}
	for _, line := range unfinished.take() {
		s.Printf("%s %s\n", s.paint(caution, "…"), Sanitize(line))
	}
}

// failedHooks returns the event of each hook that did not succeed. One that did may share its name with a failed object.
func failedHooks(objects []rollout.ObjectResult) map[manifest.ID]string {
	hooks := map[manifest.ID]string{}
	for _, object := range objects {
		if object.Hook != "" && object.Health != health.Healthy {
			hooks[object.ID] = object.Hook
		}
	}
	return hooks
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

// printRollback says how the automatic rollback after a failed result went.
func printRollback(s *Stream, result *rollout.Result, took string) {
	rollback := result.Rollback
	name := result.Release
	if name == "" && len(result.Objects) > 0 {
		name = result.Objects[0].ID.Short()
	}
	what := fmt.Sprintf("rolled %s back to revision %d", name, rollback.Revision)
	if rollback.Revision == 0 {
		what = fmt.Sprintf("put %s back as it was before", name)
	}
	switch rollback.Verdict {
	case rollout.Healthy:
		s.Printf("%s %s; healthy after %s%s\n", s.paint(good, "↩"), Sanitize(what), took, presumedSuffix(s, rollback.Objects))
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
