package health

import (
	"slices"
	"strings"
)

// withoutHistory keeps the latest condition of each type. Some controllers only ever add true conditions, as a log.
// There, what came before the latest good one is over.
func withoutHistory(all []condition) []condition {
	ordered := slices.Clone(all)
	slices.SortStableFunc(ordered, func(a, b condition) int { return a.changed.Compare(b.changed) })
	latest := map[string]int{}
	var recovered condition
	isLog := true
	for i, c := range ordered {
		latest[c.kind] = i
		isLog = isLog && !c.isFalse()
		if c.isTrue() && logEndings[strings.ToLower(c.kind)] {
			recovered = c
		}
	}
	repeats := len(latest) < len(all)
	var kept []condition
	for i, c := range ordered {
		earlier := !c.changed.IsZero() && c.changed.Before(recovered.changed) || repeats && i < latest[recovered.kind]
		isOver := isLog && recovered.kind != "" && earlier && c.isTrue() && !standingTypes[c.kind] && !isSummaryType(c.kind)
		if latest[c.kind] == i && c.kind != "" && !isOver && !slices.ContainsFunc(all, c.isMendedBy) {
			kept = append(kept, c)
		}
	}
	// The order must not depend on the times, or a problem would lose its place whenever another one changed.
	slices.SortFunc(kept, func(a, b condition) int { return strings.Compare(a.kind, b.kind) })
	return kept
}

// isMendedBy reports whether the step that failed in c has succeeded since, as when ReconcileSuccess follows ReconcileError.
// Some controllers set one or the other to true, and never clear either.
func (c condition) isMendedBy(later condition) bool {
	if !c.isTrue() || !later.isTrue() || c.changed.IsZero() || !later.changed.After(c.changed) {
		return false
	}
	failure, success := phraseOf(c.kind), phraseOf(later.kind)
	return failureWords[failure.last()] && finishingWords[success.last()] && len(failure) > 1 &&
		slices.Equal(failure[:len(failure)-1], success[:len(success)-1])
}

var (
	logEndings = newWordSet("ready available healthy running succeeded successful complete completed")
	// standingTypes can by convention be true while a resource is available.
	standingTypes = wordSet{"Degraded": true, "Progressing": true, "Reconciling": true, "Stalled": true}
)
