package health

import (
	"cmp"
	"slices"
	"strings"
)

// level is what one part of a custom resource's status says about the whole. Of two levels, the greater decides.
type level int

const (
	levelGood level = iota + 1
	levelWarning
	levelBusy
	levelUnready
	// levelEarlyError is a levelError that is waited out, because things are still starting.
	levelEarlyError
	levelPaused
	levelError
	// levelBroken is never waited out, as when a spec was turned down. levelEnded will not even be tried again.
	levelBroken
	levelEnded
)

// weight says which good signs overrule a bad one.
type weight int

const (
	// firm is about the whole resource as it is now, and is never overruled.
	firm weight = iota
	// weak may be about a detail or the past, and yields to a good sign that is firm.
	weak
	// aside is informational, and yields to any good sign.
	aside
)

func weakIf(condition bool) weight {
	if condition {
		return weak
	}
	return firm
}

// sign is one thing that a status says: a condition, a word in a field, or a count.
type sign struct {
	level level
	// summary is the status's Message if this sign decides, and finding its problem.
	summary string
	finding Finding
	weight  weight
	// atWork is set if the controller says that it is still making its first try.
	atWork bool
	// awaitsApproval is set if a person must act, which may take days.
	awaitsApproval bool
	// generation is 0 if the sign does not say which one it describes.
	generation int64
}

func (s sign) warning() Finding {
	s.finding.Severity = SeverityWarning
	return s.finding
}

// decidingSign returns the worst sign that counts, which is zero if there is none, and warnings for the errors that do not.
func decidingSign(signs []sign, scaledToZero bool) (basis sign, warnings []Finding) {
	best := aside
	for _, s := range signs {
		if s.level == levelGood {
			best = min(best, s.weight)
		}
	}
	atWork := slices.ContainsFunc(signs, func(s sign) bool { return s.atWork && s.weight <= best })
	awaitsApproval := slices.ContainsFunc(signs, func(s sign) bool { return s.awaitsApproval })
	// An error without a message, such as Ready being false for the reason "Error", repeats the one that has a message.
	excused := slices.ContainsFunc(signs, func(s sign) bool { return s.level == levelError && s.weight <= best && s.mayPass() })
	for _, s := range signs {
		switch overruled := s.weight > best; {
		case s.level == levelWarning, overruled && s.level >= levelEarlyError:
			warnings = append(warnings, s.warning())
			s.level, s.weight = levelGood, aside
		case overruled, awaitsApproval && s.level == levelBusy && phraseOf(s.summary).last() == "pending":
			continue
		case s.level == levelUnready && scaledToZero && s.isAboutPods():
			s.level, s.summary = levelGood, "scaled to zero"
		case s.level == levelError && (atWork || s.mayPass() || excused && s.finding.explanation == ""):
			s.level = levelEarlyError
		}
		if s.outranks(basis) {
			basis = s
		}
	}
	return basis, warnings
}

// mayPass reports whether an error's message, or its reason if it has no message, is one of those that are usual while things start.
func (s sign) mayPass() bool {
	text := cmp.Or(strings.ToLower(s.finding.explanation), strings.Join(phraseOf(s.finding.detail), " "))
	return slices.ContainsFunc(passingPhrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

var podWords = newWordSet("available availability replica replicas pod pods scaled zero")

func (s sign) isAboutPods() bool {
	return phraseOf(s.finding.Key + " " + s.finding.detail + " " + s.finding.explanation).has(podWords)
}

// outranks prefers, of two good signs, the firmer, and of two like problems the one that explains itself.
func (s sign) outranks(other sign) bool {
	switch {
	case s.level != other.level:
		return s.level > other.level
	case s.level == levelGood:
		return s.weight < other.weight
	}
	return s.level > levelBusy && other.finding.explanation == "" && s.finding.explanation != ""
}

func (s sign) status() Status {
	finding := s.finding
	switch s.level {
	case levelGood:
		return Status{State: Healthy, Message: s.summary}
	case levelBusy:
		return progressing(s.summary)
	case levelPaused:
		return Status{State: Suspended, Message: finding.headline}
	case levelUnready, levelEarlyError:
		finding.Class = Waiting
	case levelError, levelBroken:
		finding.Class, finding.Dependent = Blocked, true
	case levelEnded:
		finding.Class = Certain
	default:
		return Status{State: Healthy, Presumed: true}
	}
	return progressing(s.summary, finding)
}
