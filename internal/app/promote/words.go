package promote

import (
	"fmt"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/app/phrase"
)

// mostObjections is how many reasons are shown for each commit and cluster. The JSON has them all.
const mostObjections = 5

// IsNo reports whether the branch could not be brought up to date.
func (r *Result) IsNo() bool { return r.Outcome == Refused || r.Outcome == Diverged }

// InWords says what became of the branch. The detail may be empty.
func (r *Result) InWords() (headline, detail string) {
	commit, from := phrase.Commit(r.Commit), phrase.Commit(r.From)
	switch r.Outcome {
	case Promoted:
		verb, move := "promoted", from+" → "+commit
		if r.DryRun {
			verb = "would promote"
		}
		if r.From == "" {
			move = "new"
		}
		headline = fmt.Sprintf("%s %s from %s to %s: %s", verb, commit, r.After, r.Environment, r.Subject)
		return strings.TrimSuffix(headline, ": "), fmt.Sprintf("branch %s of %s: %s", r.Branch, r.Remote, move)
	case UpToDate:
		return fmt.Sprintf("branch %s is already at %s, the newest commit that has passed %s", r.Branch, commit, r.After), ""
	case Ahead:
		return fmt.Sprintf("branch %s already has %s, the newest commit that has passed %s", r.Branch, commit, r.After),
			fmt.Sprintf("It is ahead, at %s, and is not moved back.", from)
	case Diverged:
		return fmt.Sprintf("branch %s has diverged: %s has passed %s, but does not contain %s", r.Branch, commit, r.After, from),
			fmt.Sprintf("Merge %s into what %s runs. The merge is promoted once it has passed.", r.Branch, r.After)
	}
	return "nothing can be promoted to " + r.Environment, ""
}

// Reasons has a line for each of the first objections of each cluster, and one that counts the rest.
func (r *Refusal) Reasons() (lines []string) {
	counts := map[string]int{}
	for _, objection := range r.Objections {
		counts[objection.Context]++
		if counts[objection.Context] <= mostObjections {
			lines = append(lines, objection.String())
		}
	}
	if more := len(r.Objections) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// SoakLeft is how long it takes until the commit passes on every cluster. It is zero if more than time is lacking.
func (r *Refusal) SoakLeft() (left time.Duration) {
	for _, objection := range r.Objections {
		if objection.SoakLeft == 0 {
			return 0
		}
		left = max(left, time.Duration(objection.SoakLeft)*time.Second)
	}
	return left
}
