package health

import (
	"slices"
	"strings"
	"unicode"
)

// tone is what a text such as "ReconcileFailed" or "HEALTH_OK" says. Of two tones in one text, the greater counts.
type tone int

const (
	toneNone tone = iota
	toneGood
	toneWarning
	toneBusy
	toneUnready
	toneStopped
	tonePaused
	toneUnused
	toneFailure
	toneRejection
)

var tones = []struct {
	words wordSet
	tone  tone
}{
	{readinessWords, toneGood}, {goodWords, toneGood}, {milestoneWords, toneGood}, {warningWords, toneWarning},
	{busyWords, toneBusy}, {unreadyWords, toneUnready}, {stoppedWords, toneStopped}, {pausedWords, tonePaused},
	{unusedWords, toneUnused}, {failureWords, toneFailure}, {rejectionWords, toneRejection},
}

// compounds are the words whose parts mean something else alone.
var compounds = strings.NewReplacer(
	" up to date ", " uptodate ", " timed out ", " timedout ", " not found ", " notfound ", " not exist ", " notfound ",
	" failing over ", " recovering ", " fail over ", " failover ", " back off ", " backoff ", " shut down ", " shutdown ",
	" setting up ", " starting ", " set up ", " setup ", " scaled down ", " stopped ", " scale down ", " scale ", " scale up ", " scale ",
	" rolled back ", " aborted ", " rolled out ", " deployed ", " could not ", " cannot ", " failure domain ", " zone ",
	" failure domains ", " zones ", " in sync ", " insync ", " out of sync ", " outofsync ", " non recoverable ", " unrecoverable ",
	" out of date ", " outdated ", " out of ", " not ",
)

// phrase is a text as words in lower case.
type phrase []string

// phraseOf splits a sentence, or a name in CamelCase, snake_case or kebab-case.
func phraseOf(text string) phrase {
	var spaced strings.Builder
	runes := []rune(" " + text + " ")
	for i, r := range runes {
		if !unicode.IsLetter(r) {
			spaced.WriteByte(' ')
			continue
		}
		if unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || unicode.IsLower(runes[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.Fields(compounds.Replace(" " + strings.Join(strings.Fields(spaced.String()), " ") + " "))
}

func (p phrase) has(set wordSet) bool {
	return slices.ContainsFunc(p, func(word string) bool { return set[word] })
}

func (p phrase) last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1]
}

// toneAt returns the tone of one word, which a negation shortly before it turns round: "NoErrors", "NotAllReplicasReady".
func (p phrase) toneAt(i int) tone {
	plain := toneNone
	for _, row := range tones {
		if row.words[p[i]] {
			plain = row.tone
		}
	}
	if root, found := strings.CutPrefix(p[i], "un"); found && plain == toneNone && (goodWords[root] || milestoneWords[root]) {
		plain = toneUnready
	}
	before := p[max(0, i-3):i]
	switch {
	case plain == toneGood && before.last() == "partially":
		return toneUnready
	case !before.has(negations):
		return plain
	case optionalWords[p[i]]:
		return toneUnused
	case plain == toneGood:
		return toneUnready
	case plain < toneFailure && plain != toneUnready && plain != toneWarning:
		return toneNone
	case negations[before.last()] || strings.HasSuffix(p[i], "s") && slices.Contains(before, "no"):
		return toneGood // "NoValidationErrors" is good, and "NoCredentialsError" is not.
	}
	return plain
}

// tone returns the worst that a state or a reason says. An error that it says is being waited out is no failure yet.
func (p phrase) tone() tone {
	worst := toneNone
	for i := range p {
		worst = max(worst, p.toneAt(i))
	}
	switch patient := p.has(patientWords); {
	case worst == toneFailure && patient:
		return toneUnready
	case worst == toneBusy && !patient && finishingWords[p.last()] && !slices.Contains(p, "for"):
		return toneGood
	}
	return worst
}

// head returns the word that says what a condition's type is about, and its tone. That is the last known one, as in
// "ErrorBudgetReady" and "ErrorOccurred", unless the type starts with a failure, as in "FailedScheduling".
func (p phrase) head() (string, tone) {
	if len(p) > 1 && (leadingFailures[p[0]] || p[0] == "error" && strings.HasSuffix(p[1], "ing")) {
		return p[0], p.toneAt(0)
	}
	for i, word := range slices.Backward(p) {
		switch found := p.toneAt(i); {
		case found == toneNone:
		case i > 0 && presenceWords[word] && (p.toneAt(i-1) >= toneFailure || p.toneAt(i-1) == toneUnready):
		case p[0] == "no" && found >= toneFailure:
			return word, toneGood
		default:
			return word, found
		}
	}
	return "", toneNone
}

var (
	leadingFailures = newWordSet("failed invalid unable")
	// presenceWords are good alone, but not in "ErrorsPresent".
	presenceWords = newWordSet("present exists active")
)
