package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/rollout"
)

// Deployment is how a deploy or its preview ended.
type Deployment struct {
	Environment, Commit string
	DryRun              bool
	// Problem says why nothing may be deployed. Forced is what the gate had against it, if the user lifted that.
	Problem, Forced string
	Outcomes        []deploy.Outcome
	Took            time.Duration
}

// PrintDeployment prints a row for each release on each cluster, and a last line. If quiet is set, only those that did not
// succeed get a row.
func PrintDeployment(s *Stream, d Deployment, quiet bool) error {
	rows := [][]string{{"CONTEXT", "RELEASE", "NAMESPACE", "RESULT", "REVISION", "TIME", "DETAIL"}}
	for _, o := range d.Outcomes {
		if !quiet || !o.Succeeded() {
			rows = append(rows, []string{o.Context, o.Release, cmp.Or(o.Namespace, "-"), resultWord(o), revisionOf(o), timeOf(o), detailOf(o)})
		}
	}
	var err error
	if len(rows) > 1 {
		s.Printf("\n")
		err = s.table(d.withoutEmptyContexts(rows))
		s.Printf("\n")
	}
	mark, ending := s.paint(good, "✓"), " after "+Elapsed(time.Now().Add(-d.Took))
	if d.Problem != "" || slices.ContainsFunc(d.Outcomes, func(o deploy.Outcome) bool { return !o.Succeeded() }) {
		mark = s.paint(bad, "✗")
	}
	if d.DryRun {
		ending = "; nothing was written"
	}
	s.Printf("%s %s%s\n", mark, Sanitize(d.count()), ending)
	return err
}

func (d Deployment) hasContexts() bool { return len(d.Outcomes) > 0 && d.Outcomes[0].Context != "" }

func (d Deployment) withoutEmptyContexts(rows [][]string) [][]string {
	for i := 0; i < len(rows) && !d.hasContexts(); i++ {
		rows[i] = rows[i][1:]
	}
	return rows
}

// count sums the releases up, as in "production: 3 healthy, 1 failed, 4 skipped".
func (d Deployment) count() string {
	var words []string
	counts := map[string]int{}
	for _, o := range d.Outcomes {
		word := resultWord(o)
		counts[word]++
		if counts[word] == 1 {
			words = append(words, word)
		}
	}
	for i, word := range words {
		words[i] = fmt.Sprintf("%d %s", counts[word], word)
		if word == "error" {
			words[i] = Plural(counts[word], word)
		}
	}
	return strings.TrimPrefix(d.Environment+": ", ": ") + strings.Join(words, ", ")
}

func resultWord(o deploy.Outcome) string {
	switch {
	case o.Skipped != "":
		return "skipped"
	case errors.Is(o.Err, context.Canceled):
		return "interrupted"
	case o.Result != nil && o.Result.Verdict == rollout.Failed:
		return "failed"
	case o.Result != nil && o.Result.Verdict == rollout.Timeout:
		return "timed out"
	case !o.Succeeded():
		return "error"
	case o.Result.DryRun && len(o.Written()) > 0:
		return "would change"
	case o.Result.DryRun:
		return "unchanged"
	case o.Result.Verdict == rollout.Unknown:
		return "not checked"
	}
	return "healthy"
}

func revisionOf(o deploy.Outcome) string {
	if o.Result == nil || o.Result.Revision == 0 {
		return "-"
	}
	return strconv.Itoa(o.Result.Revision)
}

func timeOf(o deploy.Outcome) string {
	if o.Skipped != "" {
		return "-"
	}
	return Elapsed(time.Now().Add(-o.Took))
}

// detailOf counts the objects of a release that succeeded, and otherwise says why it did not.
func detailOf(o deploy.Outcome) string {
	switch {
	case o.Skipped != "":
		return o.Skipped
	case errors.Is(o.Err, context.Canceled):
		return "the next deploy finishes it"
	case o.Succeeded():
		detail := strings.Trim(tally(o.Result.Objects, o.Result.DryRun), " ()")
		if presumed := presumedAmong(o.Result.Objects, "the key healthRules or healthyWhen"); presumed != "" && !o.Result.DryRun {
			detail += "; " + presumed
		}
		return detail
	}
	cause := errorText(errors.New(op.Cause(o.Result, o.Err)))
	switch {
	case o.Result == nil || o.Result.Rollback == nil:
	case o.Result.Rollback.Verdict != rollout.Healthy && o.Result.Rollback.Verdict != rollout.Unknown:
	case o.Result.Rollback.Revision == 0:
		cause += "; undone"
	default:
		cause += fmt.Sprintf("; rolled back to revision %d", o.Result.Rollback.Revision)
	}
	return cause
}
