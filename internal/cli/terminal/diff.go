package terminal

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// PrintChanges prints the diff of each object that would change.
func PrintChanges(s *Stream, changes []release.Change) {
	lineStyles := map[byte]ansi.Style{'+': good, '-': bad, '@': accent}
	for _, change := range changes {
		where := ""
		if change.ID.Namespace != "" {
			where = " in " + change.ID.Namespace
		}
		s.Printf("%s\n", s.paint(strong, change.ID.Short()+where+" would be "+string(change.Action)))
		if change.Diff == "" {
			s.Line("  only in who manages its fields, or in redacted values")
		}
		lines := strings.Split(strings.TrimSuffix(change.Diff, "\n"), "\n")
		for _, line := range lines[min(2, len(lines)):] { // the first two lines are the "---" and "+++" headers
			if style, ok := lineStyles[(line + " ")[0]]; ok {
				s.Printf("%s\n", s.paint(style, line))
			} else {
				s.Line(line)
			}
		}
		s.Printf("\n")
	}
}

// PrintPlan prints the diffs, the objects that would be kept, and a summary.
func PrintPlan(s *Stream, plan *release.Plan) {
	PrintChanges(s, plan.Changes)
	for _, object := range plan.Objects {
		if object.Action == rollout.Kept {
			s.Printf("%s would be %s: %s\n", Sanitize(object.ID.Short()), s.paint(caution, "kept"), Sanitize(object.Message))
		}
	}
	if len(plan.Changes) == 0 {
		s.Printf("%s no differences%s\n", s.paint(good, "✓"), tally(plan.Objects))
		return
	}
	s.Printf("%s would change%s\n", Plural(len(plan.Changes), "object"), tally(plan.Objects))
}
