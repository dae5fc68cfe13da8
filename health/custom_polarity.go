package health

import (
	"slices"
	"strings"
)

// read says what one condition means. Its type says whether true is good or bad, and its reason how bad.
func (set conditionSet) read(c condition) sign {
	kind := phraseOf(c.kind)
	word, polarity := kind.head()
	if c.status == "" && polarity >= toneFailure {
		c.status = "True" // Some controllers list an error only while it lasts.
	}
	var s sign
	switch {
	case c.isCount():
	case endingWords[word] && polarity == toneGood && c.isTrue() && phraseOf(c.reason).tone() >= toneFailure:
		s = sign{level: levelError, weight: weakIf(len(kind) > 1)}
	case polarity == toneGood && c.isTrue():
		if !milestoneWords[word] {
			s = sign{level: levelGood, weight: weakIf(!isSummaryType(c.kind))}
		}
		return s
	case polarity == toneGood:
		s = set.readUnmet(c, word)
	case polarity == toneBusy && c.isTrue():
		s = set.readActivity(c)
		if word != kind.last() && !patientWords[word] && s.weight == weak {
			s.weight = aside // In "ScalingLimited" the activity is only the subject.
		}
	case polarity == tonePaused && c.isTrue() && (len(kind) == 1 || strings.HasPrefix(kind[0], "reconcil")):
		return sign{level: levelPaused}
	case (polarity == toneWarning || polarity == tonePaused) && c.isTrue():
		return sign{level: levelWarning} // What is paused, as in "UpgradesPaused", is only a part.
	case polarity == toneUnready || polarity >= toneFailure:
		s = set.readProblem(c, word, polarity)
	case (!c.isTrue() || polarity == toneNone) && reasonTone(c) >= toneFailure:
		// Whatever the type means, the reason is plain. Progressing is false with such a reason when a rollout is given up.
		s = sign{level: levelError, weight: weakIf(c.kind != "Progressing")}
	}
	informational := strings.EqualFold(c.severity, "Info") || strings.EqualFold(c.severity, "Warning")
	if informational {
		s.level = min(s.level, levelUnready)
	}
	if c.kind != set.lead.kind && s.level > levelWarning && (informational || kind.has(sideWords)) {
		s.weight = aside
	}
	return s
}

// readUnmet reads a good condition that is not true. word is the one that makes it good.
func (set conditionSet) readUnmet(c condition, word string) sign {
	reason := reasonTone(c)
	if !c.isFalse() {
		reason = phraseOf(c.status).tone() // The status is Unknown, or a word such as Degraded.
		if reason == toneGood {
			return sign{level: levelGood, weight: weakIf(!isSummaryType(c.kind))}
		}
	}
	isLead, isGate := c.kind == set.lead.kind, gateTypes[strings.ToLower(c.kind)]
	s := sign{level: levelUnready, atWork: isLead && (reason == toneBusy || reasonTone(c) == toneBusy)}
	switch {
	case reason == tonePaused && isSummaryType(c.kind):
		return sign{level: levelPaused}
	case word == "active" && reason == toneUnready && phraseOf(c.reason).has(unreadyWords):
		s.weight = aside // It is not merely idle, as the reason "ClassNotFound" shows.
	case reason == tonePaused, reason == toneUnused && !isLead && !isGate, word == "active" && reason < toneFailure, word == "enabled":
		return sign{}
	case c.kind == "Succeeded" && isLead && c.isFalse() && reason != toneBusy && !set.stillRuns():
		return sign{level: levelEnded}
	case reason == toneRejection:
		s.level = levelBroken
	case reason == toneFailure:
		s.level = levelError
	case isGate && c.isFalse() && reason != toneBusy:
		s.level = levelError
	case isLead:
	case c.status == "Unknown" || c.status == "":
		s.weight = weakIf(set.lead.isTrue() || !readinessWords[word] || slices.ContainsFunc(set.conditions, condition.pauses))
	case !readinessWords[word]:
		s.weight = weak
	case !isSummaryType(c.kind):
		// The controller calls the whole ready without this part, and gives a reason that is no complaint. That a part is
		// not available often means only that another was chosen in its place.
		complains := c.reason == "" || reason == toneBusy || reason == toneUnready && word != "available"
		s.weight = weakIf(set.saysReady() && !complains)
	}
	return s
}

// readActivity reads a true condition such as Reconciling. A Deployment's Progressing stays true when it is done, with a
// reason that says so, and many controllers copy that.
func (set conditionSet) readActivity(c condition) sign {
	reason := phraseOf(c.reason)
	if reason.tone() == toneGood && c.kind != "Reconciling" {
		return sign{}
	}
	if slices.Contains(reason, "approval") {
		return sign{level: levelWarning, awaitsApproval: true}
	}
	conventional := c.kind == "Reconciling" || c.kind == "Progressing" && set.lead.kind != "Ready"
	retries := slices.Contains(reason, "retry") || slices.Contains(reason, "retrying") || reason.tone() >= toneFailure
	return sign{level: levelBusy, weight: weakIf(!conventional && reason.tone() != toneBusy), atWork: !retries}
}

// readProblem reads a condition that is bad when it is true.
func (set conditionSet) readProblem(c condition, word string, polarity tone) sign {
	reason := reasonTone(c)
	switch {
	case c.isFalse():
		return sign{level: levelGood, weight: weak}
	case !c.isTrue(), reason == toneUnused && polarity == toneUnready:
		return sign{}
	case c.kind == "Stalled", c.kind == "Failed" && !set.lead.isTrue():
		return sign{level: levelEnded}
	case !strings.EqualFold(c.kind, word) && reason == toneGood && readinessWords[phraseOf(c.reason).last()]:
		return sign{level: levelWarning} // The reason contradicts the type, so this is too unsure to roll back on.
	case polarity == toneRejection, reason == toneRejection:
		return sign{level: levelBroken}
	case reason == toneFailure, polarity == toneFailure && reason != toneBusy:
		return sign{level: levelError}
	}
	// A true "PartiallyReady" or "NotReady" beside a true Ready is left over.
	yields := circumstanceWords[word] || word == "ready" && set.saysReady()
	return sign{level: levelUnready, weight: weakIf(yields), atWork: reason == toneBusy}
}

// stillRuns reports whether a false Succeeded means "not yet". By Knative's convention it means "never", but not all follow that.
func (set conditionSet) stillRuns() bool {
	return phraseOf(set.lead.reason).tone() == toneGood || slices.ContainsFunc(set.conditions, func(c condition) bool {
		return c.isTrue() && (c.kind == "Running" || c.kind == "Progressing") || c.isFalse() && c.kind == "Failed"
	})
}

// isCount reports whether a condition only carries a number for a column of kubectl get, and so will stay Unknown.
func (c condition) isCount() bool {
	return c.status == "Unknown" && c.message != "" && strings.Trim(c.message, "0123456789") == ""
}

func (c condition) pauses() bool { return c.isTrue() && phraseOf(c.kind).tone() == tonePaused }

// reasonTone falls back on the first word of the message, as in "Failed to log in", if the reason says nothing.
func reasonTone(c condition) tone {
	if found := phraseOf(c.reason).tone(); found != toneNone {
		return found
	}
	first, _, _ := strings.Cut(c.message, " ")
	if found := phraseOf(first).tone(); found == toneBusy || found >= toneFailure {
		return found
	}
	return toneNone
}
