package objectdiff

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/landfall-dev/landfall/internal/base/ellipsis"
)

// These are in bytes.
const (
	// longestWhole is the longest line that is never cut.
	longestWhole = 200
	// margin is what is kept of a longer line on either side of a change.
	margin = 40
	// longestChange bounds what is shown of one change within a line.
	longestChange = 2000
)

// span is a part of a text, by its offsets.
type span struct{ start, end int }

// Narrow cuts each long line of a diff down to the parts around its changes, so that an edit late in minified JSON
// is in sight. Redact the lines first: half a secret is not recognised.
func Narrow(lines []Line) []Line {
	runs := slices.Collect(runsOf(lines))
	shown := make([]Line, 0, len(lines))
	for i := 0; i < len(runs); i++ {
		switch run := runs[i]; {
		case run[0].Type == Removed && i+1 < len(runs) && runs[i+1][0].Type == Added:
			i++
			removed, added := changesOf(run, runs[i])
			shown = append(append(shown, around(run, removed)...), around(runs[i], added)...)
		case run[0].Type == Removed || run[0].Type == Added:
			shown = append(shown, around(run, []span{{0, len(joinLines(run))}})...)
		default:
			shown = append(shown, around(run, nil)...)
		}
	}
	return shown
}

func isLong(line Line) bool { return len(line.Text) > longestWhole }

// changesOf returns where some lines differ from those that replace them, as offsets into the joined text of each side.
func changesOf(before, after []Line) (removed, added []span) {
	if !slices.ContainsFunc(before, isLong) && !slices.ContainsFunc(after, isLong) {
		return nil, nil
	}
	shift := 0
	for _, edit := range udiff.Strings(joinLines(before), joinLines(after)) {
		removed = append(removed, span{edit.Start, edit.End})
		added = append(added, span{edit.Start + shift, edit.Start + shift + len(edit.New)})
		shift += len(edit.New) - (edit.End - edit.Start)
	}
	return removed, added
}

// around cuts the long ones among some lines down to the changes, which are offsets into their joined text.
func around(lines []Line, changes []span) []Line {
	shown := slices.Clone(lines)
	offset := 0
	for i, line := range lines {
		if isLong(line) {
			shown[i].Text = excerpt(line.Text, windows(changes, offset, len(line.Text)))
		}
		offset += len(line.Text) + len("\n")
	}
	return shown
}

// windows returns the parts to keep of the line that starts at an offset. Of a line without a change, that is its start.
func windows(changes []span, offset, length int) []span {
	kept := []span{{0, margin}} // The start of a line says what it is.
	for _, change := range changes {
		if change.end < offset || change.start > offset+length {
			continue
		}
		window := span{max(0, change.start-offset-margin), min(length, change.end-offset+margin)}
		if last := &kept[len(kept)-1]; window.start <= last.end+len(ellipsis.Mark) {
			last.end = max(last.end, window.end)
		} else {
			kept = append(kept, window)
		}
	}
	if len(kept) == 1 && kept[0].end == margin {
		kept[0].end = longestWhole
	}
	return kept
}

func excerpt(text string, windows []span) string {
	boundary := func(at int) int {
		for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
			at--
		}
		return at
	}
	var parts []string
	for _, window := range windows {
		if window.end-window.start > longestChange {
			parts = append(parts, text[boundary(window.start):boundary(window.start+longestChange/2)])
			window.start = window.end - longestChange/2
		}
		parts = append(parts, text[boundary(window.start):boundary(window.end)])
	}
	if windows[len(windows)-1].end < len(text) {
		parts = append(parts, "")
	}
	return strings.Join(parts, ellipsis.Mark)
}
