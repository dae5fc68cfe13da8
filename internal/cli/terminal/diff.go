package terminal

import (
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/release"
)

// PrintChanges prints the diff of each object that would change.
func PrintChanges(s *Stream, changes []release.Change) {
	for _, change := range changes {
		where := ""
		if change.ID.Namespace != "" {
			where = " in " + change.ID.Namespace
		}
		outcome := " would be " + string(change.Action)
		if change.Hook != "" {
			outcome = " would run"
		}
		s.Printf("%s\n", s.paint(strong, nameOf(change.ID, change.Hook)+where+outcome))
		if change.Diff == "" && change.Hook == "" {
			s.Line("  only in who manages its fields, or in redacted values")
		}
		printUnified(s, change.Diff)
		s.Printf("\n")
	}
}

// PrintPlan prints the diffs, the objects that would be kept, and a summary.
func PrintPlan(s *Stream, plan *release.Plan) {
	PrintChanges(s, plan.Changes)
	printKept(s, plan.Objects, "would be kept")
	if len(plan.Changes) == 0 {
		s.Printf("%s no differences%s\n", s.paint(good, "✓"), tally(plan.Objects, true))
		return
	}
	objects := filter.Keep(plan.Changes, func(change release.Change) bool { return change.Hook == "" })
	s.Printf("%s would change%s\n", Plural(len(objects), "object"), tally(plan.Objects, true))
}
