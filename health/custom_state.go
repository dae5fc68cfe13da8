package health

import (
	"slices"
	"strings"
)

var (
	// stateNames are the fields that hold a word for how a resource is doing. Longer names end in them.
	stateNames = newWordSet("phase state status health")
	// wholeNames before one of those say that the field is still about the whole resource, as in "overallStatus".
	wholeNames = newWordSet("current overall printable display summary lifecycle health cluster")
	// verdictNames hold such a word only as a whole name.
	verdictNames = newWordSet("result outcome compliant compliance stage condition")
)

const stoppedAsAsked = "not running, as its spec asks"

func isStateName(field string) bool { return stateNames[phraseOf(field).last()] || verdictNames[field] }

// readState reads a field such as phase.
func (p part) readState(field, value string, spec map[string]any) sign {
	name, words := phraseOf(field), phraseOf(value)
	isWhole := p.field == "" && !verdictNames[field] && (len(name) == 1 || len(name) == 2 && wholeNames[name[0]])
	isHealth := !p.isMember && (field == "health" || p.field == "health")
	s := sign{weight: weakIf(!isWhole && !isHealth)}
	found := words.tone()
	if found == toneNone && slices.Contains(words, "not") {
		found = toneUnready
	}
	isOff := found == tonePaused || found == toneStopped || found == toneUnused
	switch {
	case isOff && !p.isMember && asksForState(spec, value, 1):
		return sign{level: levelGood, weight: s.weight, summary: stoppedAsAsked}
	case found == toneGood:
		s.level = levelGood
	case isOff && !isWhole:
	case found == tonePaused, isOff && asksToStop(spec):
		s.level = levelPaused
	case found == toneWarning && name.last() == "state" && textIn(p.fields, "reason", "message") != "":
		// The controller gives this in place of its approval. A warning about health, in contrast, can last for months.
		s.level, s.weight = levelUnready, aside
	case found == toneWarning:
		s.level = levelWarning
	case found == toneBusy:
		s.level, s.atWork = levelBusy, isWhole
	case found == toneRejection, isWhole && strings.EqualFold(value, "Failed"):
		s.level = levelBroken
	case found == toneFailure, isWhole && field == "phase" && strings.EqualFold(value, "Degraded"):
		s.level = levelError
	case found == toneUnready, found == toneStopped:
		s.level, s.weight = levelUnready, max(s.weight, weakIf(words.last() == "unknown"))
	}
	if s.level == 0 {
		return s
	}
	return p.describe(s, field, value)
}

// asksForState reports whether a field of a spec such as desiredPhase holds a state. It looks so many levels down.
func asksForState(spec map[string]any, state string, depth int) bool {
	for field, value := range spec {
		inner, isObject := value.(map[string]any)
		if isObject && depth > 0 && asksForState(inner, state, depth-1) || isStateName(field) && strings.EqualFold(textIn(spec, field), state) {
			return true
		}
	}
	return false
}

// asksToStop reports whether a spec wants its resource not to run, so that a state such as Stopped is no accident.
func asksToStop(spec map[string]any) bool {
	for field, value := range spec {
		on, isFlag := value.(bool)
		words := phraseOf(textIn(spec, field))
		if isFlag && on {
			words = phraseOf(field)
		}
		if len(words) == 1 && (stoppedWords[words[0]] || pausedWords[words[0]]) || isFlag && !on && runningNames[field] {
			return true
		}
	}
	replicas, found := integerIn(spec, "replicas")
	return found && replicas == 0
}

var runningNames = newWordSet("running started enabled active online")
