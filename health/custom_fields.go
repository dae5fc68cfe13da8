package health

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// outcomeNames are booleans that, as a whole name, are expected to become true.
var outcomeNames = newWordSet("pass passed success succeeded")

// fieldSigns reads the words, booleans and error messages of a status, and of its parts.
func fieldSigns(spec, reported map[string]any, parts []part, lead condition) []sign {
	var signs []sign
	for _, p := range append([]part{{fields: reported}}, parts...) {
		signs = append(signs, p.signs(spec)...)
	}
	// Conditions have replaced the fields ready and phase, which an API may keep without keeping them up to date.
	for i, s := range signs {
		replaced := s.finding.Key == "ready" || s.finding.Key == "phase" && lead.generation != 0
		if replaced && lead.kind == "Ready" && lead.isTrue() {
			signs[i].weight = weak
		}
	}
	// What was asked to stop is not expected to have its parts up.
	if slices.ContainsFunc(signs, func(s sign) bool { return s.summary == stoppedAsAsked }) {
		return slices.DeleteFunc(signs, func(s sign) bool { return s.level == levelUnready })
	}
	return signs
}

func (p part) signs(spec map[string]any) []sign {
	var signs, errors []sign
	for _, field := range slices.Sorted(maps.Keys(p.fields)) {
		name := phraseOf(field)
		s, isError := p.readField(field, spec), false
		if s.level == 0 {
			s, isError = p.readError(field), true
		}
		if name.has(sideWords) {
			s.weight = aside
		}
		switch {
		case s.level == 0 || name.has(elsewhenWords):
		case isError:
			errors = append(errors, s)
		default:
			signs = append(signs, s)
		}
	}
	signs = append(signs, errors...) // A state comes first, since its finding quotes the error too.
	if len(signs) == 0 {
		signs = append(signs, p.readComplaint()...)
	}
	for i, s := range signs {
		if p.isMember && s.level == levelError {
			signs[i].level = levelEarlyError // One member of many may fail and be replaced.
		}
	}
	return signs
}

func (p part) readField(field string, spec map[string]any) sign {
	text := textIn(p.fields, field)
	switch flag, isFlag := p.fields[field].(bool); {
	case isFlag, strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return p.readFlag(field, flag || strings.EqualFold(text, "true"))
	case text != "" && isStateName(field):
		return p.readState(field, text, spec)
	}
	return sign{}
}

// describe completes a sign with a finding such as "its phase is Failed", and the message that stands beside the field.
func (p part) describe(s sign, field, value string) sign {
	path := strings.TrimPrefix(p.place+"."+field, ".")
	reason := capitalized(field)
	s.summary = value
	if !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) {
		reason += value
		if len(phraseOf(value)) == 1 && (value[1:] == strings.ToLower(value[1:]) || value == strings.ToUpper(value)) {
			s.summary = strings.ToLower(value) // Other text is kept as it is, so that a Secret in it can still be found.
		}
	}
	explanation := ""
	for _, name := range []string{"message", field + "Message", "errorMessage", "failureMessage", "error", field + "Reason", "reason"} {
		explanation = cmp.Or(explanation, messageIn(p.fields[name]))
	}
	s.finding = newFinding(Waiting, reason, "its "+path+" is "+value, explanation)
	s.finding.Key = path
	return s
}

// readFlag reads a boolean such as ready, readyToUse or failed. Those of parts are too often about optional features.
func (p part) readFlag(field string, value bool) sign {
	name := slices.DeleteFunc(phraseOf(field), func(word string) bool { return word == "is" || word == "to" || word == "use" })
	if p.field != "" || len(name) == 0 {
		return sign{}
	}
	s := sign{weight: weakIf(len(name) > 1)}
	expected := readinessWords[name.last()] || len(name) == 1 && outcomeNames[name[0]]
	switch found := name.toneAt(len(name) - 1); {
	case found == toneGood && expected && value:
		s.level = levelGood
	case found == toneGood && expected:
		s.level = levelUnready
	case found >= toneFailure && value && len(name) == 1:
		s.level = levelError
	default:
		return sign{}
	}
	s = p.describe(s, field, strconv.FormatBool(value))
	s.finding.headline = "its field " + field + " is " + strconv.FormatBool(value)
	s.finding.Reason, s.summary = capitalized(field), strings.Join(name, " ")
	if !value {
		s.finding.Reason, s.summary = "Not"+s.finding.Reason, "not "+s.summary
	}
	return s
}

func capitalized(name string) string {
	first := []rune(name)[:1]
	return strings.ToUpper(string(first)) + strings.TrimPrefix(name, string(first))
}
