package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// fold is what YAML writes in place of a space, to break a long value into lines. In double quotes, a backslash protects
// a second space.
var fold = regexp.MustCompile(`\n +(?:\\ )?`)

// withFolded adds the matches that only show once YAML's folds are spaces again, as in the output of a chart's toYaml.
func (x *textIndex) withFolded(matches []span, text, marker string, ignore func(string) bool) []span {
	if !strings.Contains(text, "\n ") {
		return matches
	}
	var unfolded strings.Builder
	// After each fold, at is an offset in the unfolded text, and the same place is further by shift in the text itself.
	type mark struct{ at, shift int }
	marks, done := []mark{{}}, 0
	for _, found := range fold.FindAllStringIndex(text, -1) {
		unfolded.WriteString(text[done:found[0]])
		unfolded.WriteByte(' ')
		if done = found[1]; text[done-2] == '\\' {
			done--
		}
		marks = append(marks, mark{unfolded.Len(), done - unfolded.Len()})
	}
	unfolded.WriteString(text[done:])
	inText := func(offset int) int {
		next, _ := slices.BinarySearchFunc(marks, offset+1, func(m mark, at int) int { return cmp.Compare(m.at, at) })
		return offset + marks[next-1].shift
	}
	for _, match := range x.find(unfolded.String(), marker, ignore) {
		matches = append(matches, span{inText(match.start), inText(match.end-1) + 1})
	}
	slices.SortFunc(matches, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return matches
}
