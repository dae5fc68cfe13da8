package chart

import (
	"slices"
	"strings"
)

// templateLines finds the line of a template that wrote a line of its output. Go's templates keep no such record, so
// it goes by what most lines of both start with: an indent and a key.
type templateLines struct {
	byKey map[string][]templateLine
}

type templateLine struct {
	number int
	// literal is the text before the first action.
	literal string
	// whole says that the line has no action.
	whole bool
}

func linesOfTemplate(text string) *templateLines {
	lines := &templateLines{byKey: map[string][]templateLine{}}
	number := 0
	for line := range strings.Lines(text) {
		number++
		literal, _, hasAction := strings.Cut(line, "{{")
		if key, _, hasKey := strings.Cut(literal, ":"); hasKey {
			lines.byKey[key] = append(lines.byKey[key], templateLine{number, strings.TrimRight(literal, " \r\n"), !hasAction})
		}
	}
	return lines
}

// align returns the template's line for each line of one document. It is 0 for a line that a helper or a value wrote,
// and where several lines of the template are equally likely.
func (t *templateLines) align(document string) []int {
	var candidates [][]int
	for line := range strings.Lines(document) {
		candidates = append(candidates, t.writersOf(strings.TrimRight(line, " \r\n")))
	}
	// A line that only one line can have written is a landmark. The others must lie between their two landmarks.
	aligned, before := make([]int, len(candidates)), make([]int, len(candidates))
	previous := 0
	for i, numbers := range candidates {
		before[i] = previous
		if len(numbers) == 1 {
			previous = numbers[0]
		}
	}
	next := 0
	for i, numbers := range slices.Backward(candidates) {
		first, _ := slices.BinarySearch(numbers, before[i]+1)
		end, _ := slices.BinarySearch(numbers, next)
		switch {
		case len(numbers) == 1:
			aligned[i] = numbers[0]
		case first == len(numbers):
		case next <= before[i] && before[i] > 0: // Nothing follows, or a range starts again.
			aligned[i] = numbers[first]
		case end > first && (before[i] == 0 || end == first+1):
			aligned[i] = numbers[end-1]
		}
		if len(numbers) == 1 {
			next = numbers[0]
		}
	}
	return aligned
}

// mostWriters bounds the work for a template that repeats one key thousands of times.
const mostWriters = 64

func (t *templateLines) writersOf(line string) []int {
	key, _, _ := strings.Cut(line, ":")
	if len(t.byKey[key]) > mostWriters {
		return nil
	}
	var numbers []int
	for _, written := range t.byKey[key] {
		if line == written.literal || !written.whole && strings.HasPrefix(line, written.literal) {
			numbers = append(numbers, written.number)
		}
	}
	return numbers
}
