package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/landfall-dev/landfall/internal/app/phrase"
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

// origin is as in "Commit 1a2b3c4 by Author <author@example.com>: Raise the limit". It is "" if nothing is known.
func (s summary) origin() string {
	if s.Commit.ID == "" {
		return ""
	}
	text := "Commit " + oneLine(phrase.Commit(s.Commit.GitCommit()), 100)
	if s.Commit.GitCommit() == "" {
		text = "Artifact " + oneLine(phrase.Digest(s.Commit.ID), 100)
	}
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
