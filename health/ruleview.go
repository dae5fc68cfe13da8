package health

import (
	"maps"

	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
)

// ruleView is an object as a rule sees it: as it is, and without what describes an earlier generation.
type ruleView struct {
	fields map[string]any
	// current is fields with each out-of-date condition Unknown. If the status is behind, only conditions are left of it.
	current    map[string]any
	generation int64
	// behind is set if status.observedGeneration is that of an earlier generation.
	behind bool
	// outdated is set if current differs from fields.
	outdated bool
	// dated is set if the status or one of its conditions names a generation.
	dated bool
	// observed is set if one of the conditions names this generation.
	observed bool
	// blank is set if no controller has written a status. A CRD's default of observedGeneration does not count.
	blank bool
}

func newRuleView(object Object) *ruleView {
	v := &ruleView{fields: objectfields.Of(object), generation: object.GetGeneration()}
	reported, _ := v.fields["status"].(map[string]any)
	observed, dated := generationIn(reported)
	v.dated = dated
	v.behind = dated && observed < v.generation
	v.outdated = v.behind
	v.blank = len(reported) == 0 || len(reported) == 1 && dated && observed <= 0
	if v.behind {
		// Flux moves status.observedGeneration only on success, and says in a condition that this generation has failed.
		reported = map[string]any{"conditions": conditionList(reported)}
	}
	current := v.withoutOutdated(reported, "status")
	v.current = v.fields
	if v.outdated {
		v.current = maps.Clone(v.fields)
		v.current["status"] = current
	}
	return v
}

// withoutOutdated copies a value that is stored under a key. Conditions can be at any depth, as in a route's parents.
func (v *ruleView) withoutOutdated(value any, key string) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = v.withoutOutdated(item, key)
		}
		return items
	case map[string]any:
		if key == "conditions" {
			return v.currentCondition(value)
		}
		fields := make(map[string]any, len(value))
		for name, inner := range value {
			fields[name] = v.withoutOutdated(inner, name)
		}
		return fields
	}
	return value
}

func (v *ruleView) currentCondition(entry map[string]any) map[string]any {
	generation, _ := generationIn(entry)
	dated := generation > 0
	v.dated = v.dated || dated
	v.observed = v.observed || dated && generation >= v.generation
	if dated && generation < v.generation || !dated && v.behind {
		v.outdated = true
		entry = maps.Clone(entry)
		maps.Copy(entry, map[string]any{"status": "Unknown", "reason": "", "message": ""})
	}
	return entry
}
