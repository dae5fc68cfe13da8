package objectdiff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// longestInline is how many bytes of JSON can be read side by side without a diff.
	longestInline = 100
	contextLines  = 2
	// mostLines bounds the diff of one value.
	mostLines = 200
)

// LineType says what a line of a diff is.
type LineType string

// The types of line. A Note is about the diff, as the head of a hunk is.
const (
	Kept    LineType = "kept"
	Removed LineType = "removed"
	Added   LineType = "added"
	Note    LineType = "note"
)

// Line is one line of a diff.
type Line struct {
	Type LineType
	Text string
}

// String returns the line as a unified diff has it.
func (l Line) String() string {
	return map[LineType]string{Kept: " ", Removed: "-", Added: "+"}[l.Type] + l.Text
}

// Parse returns the lines of a unified diff, without those that name the two sides. A text that has no hunk is one note.
func Parse(unified string) []Line {
	var lines []Line
	for text := range strings.SplitSeq(unified, "\n") {
		switch {
		case text == "", len(lines) == 0 && text[0] != '@':
		case text[0] == '-':
			lines = append(lines, Line{Removed, text[1:]})
		case text[0] == '+':
			lines = append(lines, Line{Added, text[1:]})
		case text[0] == ' ':
			lines = append(lines, Line{Kept, text[1:]})
		default:
			lines = append(lines, Line{Note, text})
		}
	}
	if note := strings.TrimSpace(unified); len(lines) == 0 && note != "" {
		return []Line{{Note, note}}
	}
	return lines
}

// runsOf yields the stretches of lines that have one type.
func runsOf(lines []Line) iter.Seq[[]Line] {
	return func(yield func([]Line) bool) {
		for rest := lines; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Type == rest[0].Type {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// joinLines returns the text of some lines, without their signs.
func joinLines(lines []Line) string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return strings.Join(texts, "\n")
}

// Values returns the lines around the changes between two JSON values, either of which may be absent. It returns nil
// if both are short enough to be shown whole. Redact the values first: half a secret is not recognised.
func Values(before, after json.RawMessage) []Line {
	from, to := textOf(before), textOf(after)
	isShort := func(value json.RawMessage, text string) bool {
		isFile := bytes.HasPrefix(value, []byte(`"`)) && strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
		return len(value) <= longestInline && !isFile
	}
	if isShort(before, from) && isShort(after, to) {
		return nil
	}
	if from == to {
		return []Line{{Note, "only redacted values differ"}}
	}
	// Neither side gets the remark that its last line has no end. If only one has that end, it shows as an empty line.
	if from != "" && !strings.HasSuffix(from, "\n") || to != "" && !strings.HasSuffix(to, "\n") {
		from, to = endLine(from), endLine(to)
	}
	unified, _ := udiff.ToUnified("", "", from, udiff.Lines(from, to), contextLines) // The edits were made from this text.
	return bounded(Narrow(Parse(unified)))
}

func endLine(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

// textOf returns a string as it is, and any other value as JSON with a line for each field.
func textOf(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if json.Indent(&indented, value, "", "  ") != nil {
		return string(value)
	}
	return indented.String()
}

// bounded keeps the start of each long run, so that a file which was replaced whole still shows both its sides.
func bounded(lines []Line) []Line {
	if len(lines) <= mostLines {
		return lines
	}
	const longestRun = mostLines / 4
	leftOut := func(count int) Line { return Line{Note, fmt.Sprintf("… %d more lines", count)} }
	var shown []Line
	rest := len(lines)
	for run := range runsOf(lines) {
		if len(shown) >= mostLines && run[0].Type != Added {
			return append(shown, leftOut(rest))
		}
		rest -= len(run)
		if len(run) > longestRun+1 {
			run = append(run[:longestRun:longestRun], leftOut(len(run)-longestRun))
		}
		shown = append(shown, run...)
	}
	return shown
}
