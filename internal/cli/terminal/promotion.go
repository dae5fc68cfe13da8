package terminal

import "github.com/landfall-dev/landfall/internal/app/promote"

// PrintPromotion says what became of the branch, and why it went no further.
func PrintPromotion(s *Stream, r *promote.Result) {
	headline, detail := r.InWords()
	if r.IsNo() {
		s.Printf("%s %s\n", s.paint(bad, "✗"), Sanitize(headline))
	} else {
		s.Success(headline)
	}
	if detail != "" {
		s.Line("  " + detail)
	}
	for _, refusal := range r.Refusals {
		s.Printf("\n")
		PrintRefusal(s, &refusal)
	}
}

// PrintRefusal prints the reasons why a commit has not passed an environment.
func PrintRefusal(s *Stream, refusal *promote.Refusal) {
	s.Line("  " + refusal.Headline() + ":")
	for _, reason := range refusal.Reasons() {
		s.Line("    " + reason)
	}
}
