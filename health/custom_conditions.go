package health

import (
	"cmp"
	"slices"
	"strings"
)

// summaryTypes speak for a whole resource. The first that it has is its lead condition.
var summaryTypes = []string{
	"Ready", "Available", "Healthy", "Succeeded", "Complete", "Completed", "Programmed", "Established", "Reconciled", "Synced",
	"Accepted", "Admitted", "Valid", "ResolvedRefs",
}

var (
	// overallTypes already take the conditions of a resource's parts into account.
	overallTypes = newWordSet("ready available healthy")
	// gateTypes are false when a controller has looked at the spec and turned it down.
	gateTypes = newWordSet("accepted admitted valid resolvedrefs")
)

// conditionSet is the conditions of a resource, or of a part of it such as a listener.
type conditionSet struct {
	// place names the part, and is empty for the resource itself.
	place      string
	conditions []condition
	// lead is zero if no condition speaks for the whole.
	lead condition
}

func newConditionSet(holder map[string]any, place string, generation int64) conditionSet {
	set := conditionSet{place: place, conditions: withoutHistory(conditionsIn(holder))}
	for _, kind := range summaryTypes {
		if i := slices.IndexFunc(set.conditions, func(c condition) bool { return strings.EqualFold(c.kind, kind) }); i >= 0 {
			set.lead = set.conditions[i]
			break
		}
	}
	// What the controller did not write again for this generation, while it did write the lead condition, is left over.
	if set.lead.generation != 0 && !isBehind(set.lead.generation, generation) {
		set.conditions = slices.DeleteFunc(set.conditions, func(c condition) bool { return isBehind(c.generation, generation) })
	}
	return set
}

// isSummaryType also accepts a type with a vendor's prefix, as in "example.com/Ready" and "Vendor.ResourceSynced".
func isSummaryType(kind string) bool {
	kind = strings.TrimPrefix(kind[strings.LastIndexAny(kind, "./")+1:], "Resource")
	return slices.ContainsFunc(summaryTypes, func(summary string) bool { return strings.EqualFold(summary, kind) })
}

// saysReady reports whether the controller itself has summed its conditions up as good.
func (set conditionSet) saysReady() bool {
	return set.lead.isTrue() && overallTypes[strings.ToLower(set.lead.kind)]
}

// signs returns what the conditions say, that of the lead condition first.
func (set conditionSet) signs() []sign {
	var signs []sign
	for _, c := range set.conditions {
		s := set.read(c)
		if s.level == 0 {
			continue
		}
		c.status = cmp.Or(c.status, "listed without a status")
		s.generation = c.generation
		s.finding = c.finding(Waiting)
		if strings.Contains(c.reason, " ") {
			s.finding.Reason = c.kind
		}
		if set.place != "" {
			s.finding.headline = "the condition " + c.kind + " of " + set.place + " is " + c.status
			s.finding.Key = set.place + " " + c.kind
		}
		s.summary = summaryOf(c, s.level)
		if c.kind == set.lead.kind {
			signs = slices.Insert(signs, 0, s)
		} else {
			signs = append(signs, s)
		}
	}
	return signs
}

// summaryOf returns a few words such as "not ready" or "fetch failed".
func summaryOf(c condition, level level) string {
	kind := phraseOf(c.kind)
	name := strings.Join(kind, " ")
	switch _, tone := kind.head(); {
	case level == levelBusy:
		return cmp.Or(c.message, name)
	case c.isTrue():
		return name
	case level == levelGood:
		return "no problem reported"
	case tone == toneGood && len(kind) == 1 && level < levelEnded:
		return "not " + name
	case level >= levelError:
		return "failed"
	}
	return "not ready"
}
