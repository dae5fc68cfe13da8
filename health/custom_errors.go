package health

import (
	"cmp"
	"strings"
)

var (
	errorNames = newWordSet("error errors err failure failures")
	// textNames may follow one of errorNames, as in "failureReason".
	textNames    = newWordSet("message messages msg reason description details")
	noErrorTexts = newWordSet("none nil <nil> null false ok 0 - n/a")
)

// readError reads a field such as errorMessage. It is weak, because many controllers never clear it. That of one member of many
// counts only if nothing at all is good.
func (p part) readError(field string) sign {
	name := phraseOf(field)
	if textNames[name.last()] {
		name = name[:len(name)-1]
	}
	message := messageIn(p.fields[field])
	if !errorNames[name.last()] || message == "" || noErrorTexts[strings.ToLower(message)] {
		return sign{}
	}
	path := strings.TrimPrefix(p.place+"."+field, ".")
	finding := newFinding(Waiting, capitalized(field), "it reports an error in status."+path, message)
	finding.Key = path
	s := sign{level: levelError, weight: weak, summary: "failed", finding: finding}
	if p.isMember {
		s.weight = aside
	}
	return s
}

// readComplaint is for a status whose state is missing, or is a number. Its reason, or the first word of its message, may
// still name a problem.
func (p part) readComplaint() []sign {
	c := condition{reason: textIn(p.fields, "reason"), message: textIn(p.fields, "message")}
	s := sign{level: levelError, weight: weak, summary: "failed"}
	switch found := reasonTone(c); {
	case p.isMember && p.fields["state"] == nil:
		return nil
	case found == toneWarning, found == toneUnready && p.field == "":
		s.level, s.weight, s.summary = levelUnready, aside, "not ready"
	case found < toneFailure:
		return nil
	}
	path := strings.TrimSuffix("status."+p.place, ".")
	s.finding = newFinding(Waiting, "Error", "its "+path+" reports a problem", cmp.Or(c.message, c.reason))
	s.finding.Key = path
	return []sign{s}
}

// messageIn returns the text of a message that is a string, an object with a message, or a list of either.
func messageIn(value any) string {
	if list, ok := value.([]any); ok && len(list) > 0 {
		value = list[0]
	}
	if fields, ok := value.(map[string]any); ok {
		return textIn(fields, "message")
	}
	text, _ := value.(string)
	return strings.TrimSpace(text)
}
