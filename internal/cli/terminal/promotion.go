package terminal

import (
	"fmt"

	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/app/promote"
)

// mostObjections is how many reasons are printed for each commit and cluster. The JSON has them all.
const mostObjections = 5

// PrintPromotion says what became of the branch, and why it went no further.
func PrintPromotion(s *Stream, r *promote.Result) {
	commit, from := phrase.Commit(r.Commit), phrase.Commit(r.From)
	failure := func(text string) { s.Printf("%s %s\n", s.paint(bad, "✗"), Sanitize(text)) }
	switch r.Outcome {
	case promote.Promoted:
		verb, move := "promoted", from+" → "+commit
		if r.DryRun {
			verb = "would promote"
		}
		if r.From == "" {
			move = "new"
		}
		s.Success(fmt.Sprintf("%s %s from %s to %s%s", verb, commit, r.After, r.Environment, labelled(": ", r.Subject)))
		s.Line(fmt.Sprintf("  branch %s of %s: %s", r.Branch, r.Remote, move))
	case promote.UpToDate:
		s.Success(fmt.Sprintf("branch %s is already at %s, the newest commit that has passed %s", r.Branch, commit, r.After))
	case promote.Ahead:
		s.Success(fmt.Sprintf("branch %s already has %s, the newest commit that has passed %s", r.Branch, commit, r.After))
		s.Line(fmt.Sprintf("  It is ahead, at %s, and is not moved back.", from))
	case promote.Diverged:
		failure(fmt.Sprintf("branch %s has diverged: %s has passed %s, but does not contain %s", r.Branch, commit, r.After, from))
		s.Line(fmt.Sprintf("  Merge %s into what %s runs. The merge is promoted once it has passed.", r.Branch, r.After))
	case promote.Refused:
		failure("nothing can be promoted to " + r.Environment)
	}
	for _, refusal := range r.Refusals {
		s.Printf("\n")
		PrintRefusal(s, &refusal)
	}
}

// PrintRefusal prints the reasons why a commit has not passed an environment.
func PrintRefusal(s *Stream, refusal *promote.Refusal) {
	s.Line("  " + refusal.Headline() + ":")
	counts, more := map[string]int{}, 0
	for _, objection := range refusal.Objections {
		counts[objection.Context]++
		if counts[objection.Context] > mostObjections {
			more++
			continue
		}
		s.Line("    " + objection.String())
	}
	if more > 0 {
		s.Line(fmt.Sprintf("    and %d more", more))
	}
}
