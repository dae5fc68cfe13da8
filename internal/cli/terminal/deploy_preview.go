package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/base/markdown"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// PrintPreview prints the diffs of each release that would change, and then a row for every release.
func PrintPreview(s *Stream, d Deployment) error {
	rows := [][]string{{"CONTEXT", "RELEASE", "NAMESPACE", "RESULT", "DETAIL"}}
	for _, o := range d.Outcomes {
		rows = append(rows, []string{o.Context, o.Release, cmp.Or(o.Namespace, "-"), resultWord(o), detailOf(o)})
		if o.Err == nil && len(o.Changes) == 0 && len(keptOf(o)) == 0 {
			continue
		}
		s.Printf("%s\n\n", s.paint(accent, "== "+titleOf(o, func(name string) string { return name })))
		PrintChanges(s, o.Changes)
		printKept(s, keptOf(o), "would be kept")
		printError(s, o.Err)
		if o.Err != nil || len(keptOf(o)) > 0 {
			s.Printf("\n")
		}
	}
	err := s.table(d.withoutEmptyContexts(rows))
	s.Printf("\n")
	if slices.ContainsFunc(d.Outcomes, func(o deploy.Outcome) bool { return o.Err != nil || len(o.Changes) > 0 }) {
		s.Line(d.count())
	} else {
		s.Success("no differences")
	}
	return err
}

func keptOf(o deploy.Outcome) []rollout.ObjectResult {
	if o.Result == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.Result.Objects), func(object rollout.ObjectResult) bool { return object.Action != rollout.Kept })
}

func titleOf(o deploy.Outcome, quote func(string) string) string {
	title := "release " + quote(o.Release)
	if o.Namespace != "" {
		title += " in " + quote(o.Namespace)
	}
	if o.Context != "" {
		title += " on " + quote(o.Context)
	}
	return title
}

// GitHub refuses a comment of more than 65,536 characters. These are in bytes, and leave room for what a workflow adds.
const (
	mostMarkdown = 60_000
	mostTable    = 20_000
	// leastShare is the least that is worth showing of a release's diffs.
	leastShare = 1_000
)

// PrintPreviewAsMarkdown prints a comment for a pull request. Text from files and clusters is only ever code or inert text.
func PrintPreviewAsMarkdown(s *Stream, d Deployment) {
	var text strings.Builder
	text.WriteString("### Landfall: " + markdown.Text(d.count()) + "\n\n")
	// What needs attention comes first, since the end may have to be left out.
	rank := map[string]int{"error": 0, "would change": 1, "unchanged": 2}
	outcomes := slices.SortedStableFunc(slices.Values(d.Outcomes), func(a, b deploy.Outcome) int {
		return rank[resultWord(a)] - rank[resultWord(b)]
	})
	writeMarkdownTable(&text, d, outcomes)
	outcomes = slices.DeleteFunc(outcomes, func(o deploy.Outcome) bool { return diffText(o) == "" })
	var shown []string
	sizes := make([]int, len(outcomes))
	for i, o := range outcomes {
		sizes[i] = len(markdownSection(o, diffText(o)))
	}
	const note = 200
	room := mostMarkdown - text.Len() - note
	share := max(fairShare(sizes, room), leastShare)
	for _, o := range outcomes {
		section := boundedSection(o, share)
		room -= len(section)
		if room < 0 {
			break
		}
		shown = append(shown, section)
	}
	text.WriteString(strings.Join(shown, ""))
	if left := len(outcomes) - len(shown); left > 0 {
		fmt.Fprintf(&text, "\nThe diffs of %s do not fit here. `landfall diff` prints them all.\n", Plural(left, "more release"))
	}
	s.Printf("%s", text.String())
}

func writeMarkdownTable(text *strings.Builder, d Deployment, outcomes []deploy.Outcome) {
	rows := [][]string{{"Context", "Release", "Namespace", "Result", "Detail"}, slices.Repeat([]string{"---"}, 5)}
	for _, o := range outcomes {
		rows = append(rows, []string{
			markdown.Code(o.Context), markdown.Code(o.Release), markdown.Code(o.Namespace), resultWord(o), markdown.Text(detailOf(o)),
		})
	}
	for i, row := range d.withoutEmptyContexts(rows) {
		line := "| " + strings.Join(row, " | ") + " |\n"
		if text.Len()+len(line) > mostTable {
			fmt.Fprintf(text, "\nAnd %s.\n", Plural(len(rows)-i, "more release"))
			return
		}
		text.WriteString(line)
	}
}

// fairShare returns the most that any one may take, so that the small are whole and the large share the rest.
func fairShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return mostMarkdown
}

// diffText is all that there is to say of a release, to go in one block. What would be deleted is listed first.
func diffText(o deploy.Outcome) string {
	var text strings.Builder
	plain := &Stream{Writer: &text}
	printError(plain, o.Err)
	if o.Result == nil {
		return text.String()
	}
	plain.Warnings(o.Result.Warnings)
	printKept(plain, keptOf(o), "would be kept")
	if text.Len() > 0 {
		text.WriteString("\n")
	}
	rank := map[rollout.Action]int{rollout.Pruned: -1, rollout.Recreated: -1}
	PrintChanges(plain, slices.SortedStableFunc(slices.Values(o.Changes), func(a, b release.Change) int {
		return rank[a.Action] - rank[b.Action]
	}))
	return text.String()
}

func markdownSection(o deploy.Outcome, diff string) string {
	return "\n#### " + titleOf(o, markdown.Code) + "\n\n" + markdown.Block("diff", diff)
}

// boundedSection cuts a release's diffs at a line. A fence grows with the backticks inside it, so the result is measured.
func boundedSection(o deploy.Outcome, most int) string {
	diff := diffText(o)
	section := markdownSection(o, diff)
	for kept := diff; len(section) > most && kept != ""; {
		kept = kept[:max(0, len(kept)-(len(section)-most))]
		kept = kept[:strings.LastIndexByte(kept, '\n')+1]
		left := strings.Count(diff[len(kept):], "\n")
		section = markdownSection(o, kept) + fmt.Sprintf("\nAnd %s, which `landfall diff` prints.\n", Plural(left, "more line"))
	}
	return section
}
