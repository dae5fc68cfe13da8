package console

import (
	"strings"

	"github.com/landfall-dev/landfall/graph"
)

type diffView struct {
	graph.ObjectDiff
	Lines  []diffLine
	Folded bool
	IsHook bool
}

type diffLine struct{ Class, Text string }

const mostOpenDiffs = 10

func (v *visit) showDiffs(diffs []graph.ObjectDiff) ([]diffView, error) {
	var views []diffView
	for i, diff := range diffs {
		hide, err := v.concealerFor(diff.Object.Namespace)
		if err != nil {
			return nil, err
		}
		view := diffView{ObjectDiff: diff, Folded: i >= mostOpenDiffs}
		for line := range strings.SplitSeq(strings.TrimSuffix(diff.Diff, "\n"), "\n") {
			// The lines before the first hunk only name the revisions.
			if line != "" && (line[0] == '@' || len(view.Lines) > 0) {
				class := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]
				if class != "hunk" {
					line = line[:1] + hide.line(line[1:])
				}
				view.Lines = append(view.Lines, diffLine{class, line})
			}
		}
		views = append(views, view)
	}
	return views, nil
}
