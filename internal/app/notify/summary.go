package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/rollout"
)

// outcome is how a release or a whole report ended. The worst comes first.
type outcome int

const (
	failed outcome = iota
	timedOut
	interrupted
	errored
	skipped
	unchecked
	healthy
)

// word is an outcome's name for programs, and String its wording for people.
func (o outcome) word() string {
	return [...]string{"failed", "timeout", "interrupted", "error", "skipped", "unknown", "healthy"}[o]
}

func (o outcome) String() string {
	return [...]string{"failed", "timed out", "interrupted", "error", "skipped", "applied, health not checked", "healthy"}[o]
}

func (o outcome) mark() string {
	return [...]string{"✗", "✗", "✗", "✗", "–", "•", "✓"}[o]
}

// summary is a report as every format tells it. Its rows are the releases, the worst first.
type summary struct {
	Report
	outcome outcome
	rows    []row
}

type row struct {
	Release
	outcome outcome
	cause   string
}

func (r Report) isDryRun() bool {
	return slices.ContainsFunc(r.Releases, func(release Release) bool { return release.Result != nil && release.Result.DryRun })
}

func summarize(report Report) summary {
	s := summary{Report: report, outcome: healthy}
	for _, release := range report.Releases {
		s.rows = append(s.rows, rowOf(release, report.Interrupted))
	}
	slices.SortStableFunc(s.rows, func(a, b row) int { return cmp.Compare(a.outcome, b.outcome) })
	if len(s.rows) > 0 {
		s.outcome = s.rows[0].outcome
	}
	if report.Problem != "" {
		s.outcome = min(s.outcome, errored)
	}
	if report.Interrupted {
		s.outcome = min(s.outcome, interrupted)
	}
	return s
}

func rowOf(release Release, isInterrupted bool) row {
	r := row{Release: release, outcome: errored, cause: release.Error}
	result := cmp.Or(release.Result, &rollout.Result{})
	switch {
	case result.Verdict == rollout.Failed:
		r.outcome, r.cause = failed, cmp.Or(causeOf(result.Problems), release.Error)
	case result.Verdict == rollout.Timeout:
		r.outcome, r.cause = timedOut, cmp.Or(causeOf(result.Problems), release.Error, unfinished(result))
	case release.Skipped != "":
		r.outcome, r.cause = skipped, release.Skipped
	case release.Error == "" && result.Verdict == rollout.Healthy:
		r.outcome = healthy
	case release.Error == "" && result.Verdict == rollout.Unknown:
		r.outcome = unchecked
	case isInterrupted:
		r.outcome, r.cause = interrupted, ""
	}
	return r
}

// causeOf returns the first error, or else the first warning.
func causeOf(problems []health.Problem) string {
	if len(problems) == 0 {
		return ""
	}
	isError := func(p health.Problem) bool { return p.Severity == health.SeverityError }
	return describe(problems[max(0, slices.IndexFunc(problems, isError))])
}

func describe(problem health.Problem) string {
	if problem.Object.Name == "" {
		return problem.Message
	}
	return problem.Object.Short() + ": " + problem.Message
}

func unfinished(result *rollout.Result) string {
	for _, object := range result.Objects {
		if object.Health == health.Progressing || object.Health == health.Terminating {
			return fmt.Sprintf("%s is still %s: %s", object.ID.Short(), object.Health, object.Message)
		}
	}
	return ""
}

// name is a release's, with where it runs.
func (r row) name() string {
	name := cmp.Or(r.Name, "manifests")
	if r.Namespace != "" {
		name = r.Namespace + "/" + name
	}
	if r.Cluster != "" {
		name += " on " + r.Cluster
	}
	return oneLine(name, 200)
}

// ending is the outcome with what followed it, as in "failed, rolled back to revision 3, held".
func (r row) ending() string {
	words := []string{r.outcome.String()}
	switch result := cmp.Or(r.Result, &rollout.Result{}); {
	case result.Rollback == nil && result.Revision > 0 && r.outcome >= unchecked:
		words = append(words, fmt.Sprint("revision ", result.Revision))
	case result.Rollback == nil:
	case result.Rollback.Verdict != rollout.Healthy && (result.Rollback.Verdict != rollout.Unknown || r.Error != ""):
		words = append(words, "and the rollback did not succeed")
	case result.Rollback.Revision == 0:
		words = append(words, "rolled back")
	default:
		words = append(words, fmt.Sprint("rolled back to revision ", result.Rollback.Revision))
	}
	if r.State != "" && r.State != r.outcome.word() {
		words = append(words, r.State)
	}
	return oneLine(strings.Join(words, ", "), 200)
}

func (r row) line() string { return strings.TrimSuffix(r.name()+": "+r.ending()+": "+r.cause, ": ") }

// title is as in "Deploy of web to production: failed".
func (s summary) title() string {
	title := "Deploy"
	if name := s.Name; name != "" {
		title += " of " + oneLine(name, 100)
	}
	if s.Environment != "" && s.Environment != s.Name {
		title += " to " + oneLine(s.Environment, 100)
	}
	return title + ": " + s.outcome.String()
}

// counts is as in "1 failed, 2 skipped, 997 healthy".
func (s summary) counts() string {
	var counts [healthy + 1]int
	for _, r := range s.rows {
		counts[r.outcome]++
	}
	var parts []string
	for o, count := range counts {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, outcome(o)))
		}
	}
	return strings.Join(parts, ", ")
}

// cause is that of the worst release, or "" if all went well.
func (s summary) cause() string {
	if s.Problem != "" || len(s.rows) == 0 || s.rows[0].outcome >= unchecked {
		return s.Problem
	}
	return strings.TrimSuffix(cmp.Or(s.rows[0].Name, "manifests")+" "+s.rows[0].outcome.String()+": "+s.rows[0].cause, ": ")
}

// origin is as in "Commit 1a2b3c4 by Ada <ada@example.com>: Raise the limit". It is "" if nothing is known.
func (s summary) origin() string {
	if s.Commit.ID == "" {
		return ""
	}
	text := "Commit " + oneLine(phrase.Digest(phrase.Commit(s.Commit.ID)), 100)
	if s.Commit.Author != "" {
		text += " by " + oneLine(s.Commit.Author, 150)
	}
	return strings.TrimSuffix(text+": "+oneLine(s.Commit.Subject, 200), ": ")
}

// oneLine returns text without line breaks and control characters, and of at most so many characters.
func oneLine(text string, most int) string {
	var line []rune
	for _, r := range text {
		switch {
		case unicode.IsSpace(r) && (len(line) == 0 || line[len(line)-1] == ' '):
			continue
		case unicode.IsSpace(r):
			r = ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			r = unicode.ReplacementChar
		}
		if len(line) == most {
			return string(line[:most-1]) + "…"
		}
		line = append(line, r)
	}
	return strings.TrimSpace(string(line))
}
