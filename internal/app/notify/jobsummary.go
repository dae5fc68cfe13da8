package notify

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/base/markdown"
)

const (
	// stepLimit is GitHub's for one step. It drops the whole of a larger summary.
	stepLimit = 1 << 20
	// summaryLimit leaves room for other commands of the same step.
	summaryLimit = stepLimit / 4
	mostEvidence = 10
)

// WriteJobSummary appends the report to the job's summary under GitHub Actions. Elsewhere, and for a dry run, it does
// nothing. Its error is worth a warning, and no more.
func WriteJobSummary(report Report) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" || report.isDryRun() {
		return nil
	}
	room := summaryLimit
	if info, err := os.Stat(path); err == nil {
		room = min(room, stepLimit-int(info.Size()))
	}
	text := jobSummary(summarize(report), room)
	if len(text) > room {
		return errors.New("the job summary was not written: this step's has reached GitHub's limit of 1 MiB")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("the job summary was not written: %w", err)
	}
	return nil
}

// jobSummary leaves out the last rows, and the last evidence, that do not fit the room.
func jobSummary(s summary, room int) string {
	var page strings.Builder
	// The first line is empty, since an earlier command may have left its last one open.
	fmt.Fprintf(&page, "\n\n### %s %s\n\n", s.outcome.mark(), markdown.Text(s.title()))
	if origin := s.origin(); origin != "" {
		page.WriteString(markdown.Text(origin) + "\n\n")
	}
	if s.Problem != "" {
		page.WriteString(markdown.Block("text", firstLines(strings.Split(s.Problem, "\n"))) + "\n")
	}
	if len(s.rows) == 0 {
		return page.String()
	}
	if len(s.rows) > 1 {
		page.WriteString(s.counts() + "\n\n")
	}
	var evidence strings.Builder
	for _, r := range s.rows[:min(len(s.rows), mostEvidence)] {
		if text := r.evidence(); evidence.Len()+len(text) <= (room-page.Len())/2 {
			evidence.WriteString(text)
		}
	}
	room -= evidence.Len() + len("\n… and 1000000 more\n\n")
	page.WriteString("| Release | Result | Took | Cause |\n|---|---|---|---|\n")
	for i, r := range s.rows {
		line := fmt.Sprintf("| %s | %s %s | %s | %s |\n", markdown.Code(r.name()), r.outcome.mark(), markdown.Text(r.ending()),
			r.Took.Round(100*time.Millisecond), markdown.Text(oneLine(r.cause, 500)))
		if page.Len()+len(line) > room {
			fmt.Fprintf(&page, "\n… and %d more\n", len(s.rows)-i)
			break
		}
		page.WriteString(line)
	}
	return page.String() + "\n" + evidence.String()
}

// evidence has the log lines and events of a failure. Only the summary shows them, since its readers can read the job's
// log, which has them too.
func (r row) evidence() string {
	if r.Result == nil || r.outcome > timedOut {
		return ""
	}
	var text strings.Builder
	for _, problem := range r.Result.Problems[:min(len(r.Result.Problems), 3)] {
		if len(problem.Logs)+len(problem.Events) == 0 {
			continue
		}
		fmt.Fprintf(&text, "%s: %s\n\n", markdown.Code(r.name()), markdown.Text(oneLine(describe(problem), 500)))
		for _, lines := range [][]string{problem.Logs, problem.Events} {
			if len(lines) > 0 {
				text.WriteString(markdown.Block("text", firstLines(lines)) + "\n")
			}
		}
	}
	return text.String()
}

func firstLines(lines []string) string {
	var kept []string
	for _, line := range lines[:min(len(lines), 30)] {
		kept = append(kept, oneLine(line, 300))
	}
	return strings.Join(kept, "\n")
}
