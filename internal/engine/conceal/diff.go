package conceal

import (
	"regexp"
	"strings"

	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
)

var (
	yamlLine = regexp.MustCompile(`^([ -]*)([\w./-]+):(?: |$)`)
	// As in [objectdiff.Concealed], so few digits are a count or a port.
	yamlLiteral = regexp.MustCompile(`^(\d{1,5}|true|false|null)$`)
)

// Diff hides the secrets in the lines of a diff of YAML. It is for a diff whose objects are no longer at hand, so it
// has only the lines' keys and indentation to tell it which field a value is in.
func (c Concealer) Diff(lines []objectdiff.Line) []objectdiff.Line {
	var (
		shown []objectdiff.Line
		place yamlPlace
	)
	for run := range objectdiff.Runs(lines) {
		if run[0].Type == objectdiff.Note {
			shown, place = append(shown, run...), yamlPlace{}
			continue
		}
		// YAML folds a long value over several lines, so the lines are first looked at together.
		for text := range strings.SplitSeq(c.name(objectdiff.Join(run)), "\n") {
			key := place.enter(text)
			if value := text[len(key):]; key == "" {
				text = c.Text(text)
			} else if !yamlLiteral.MatchString(value) {
				text = key + c.at(place.keys)(value)
			}
			shown = append(shown, objectdiff.Line{Type: run[0].Type, Text: text})
		}
	}
	return shown
}

// yamlPlace holds the keys that lead to a line, as far as they have been seen, and how far each is indented.
type yamlPlace struct {
	keys    []string
	indents []int
}

// enter moves on to a line, and returns its start up to the value. That is empty if the line has no key.
func (p *yamlPlace) enter(line string) string {
	match := yamlLine.FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	indent, depth := len(match[1]), len(p.keys)
	for depth > 0 && p.indents[depth-1] >= indent {
		depth--
	}
	p.keys, p.indents = append(p.keys[:depth], match[2]), append(p.indents[:depth], indent)
	return match[0]
}
