package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

type condition struct {
	kind, status, reason, message string
	// severity is Knative's and Cluster API's way to say that a condition is only informational.
	severity string
	// generation is 0 if the condition does not say which one it describes.
	generation int64
	// changed is zero if the condition does not say when it last changed.
	changed time.Time
}

func (c condition) isTrue() bool  { return c.status == "True" }
func (c condition) isFalse() bool { return c.status == "False" }

func (c condition) finding(class Class) Finding {
	finding := newFinding(class, cmp.Or(c.reason, c.kind), fmt.Sprintf("its condition %s is %s", c.kind, c.status), c.message)
	finding.detail = c.reason
	finding.Key = c.kind
	return finding
}

// conditionsOf returns an object's conditions by type.
func conditionsOf(fields map[string]any) map[string]condition {
	reported, _ := fields["status"].(map[string]any)
	conditions := map[string]condition{}
	for _, c := range conditionsIn(reported) {
		conditions[c.kind] = c
	}
	return conditions
}

// conditionsIn returns the conditions of a status, or of a part of one, in their order. A few controllers keep them
// in a map by type, or have only one.
func conditionsIn(holder map[string]any) []condition {
	var conditions []condition
	list, _ := holder["conditions"].([]any)
	if single, ok := holder["condition"].(map[string]any); ok && len(list) == 0 {
		list = []any{single}
	}
	for _, item := range list {
		entry, _ := item.(map[string]any)
		conditions = append(conditions, parseCondition(textIn(entry, "type"), entry))
	}
	byType, _ := holder["conditions"].(map[string]any)
	for _, kind := range slices.Sorted(maps.Keys(byType)) {
		if entry, ok := byType[kind].(map[string]any); ok {
			conditions = append(conditions, parseCondition(cmp.Or(textIn(entry, "type"), kind), entry))
		}
	}
	return conditions
}

func parseCondition(kind string, entry map[string]any) condition {
	c := condition{
		kind: kind, status: textIn(entry, "status", "state", "phase"), reason: textIn(entry, "reason"),
		message: textIn(entry, "message"), severity: textIn(entry, "severity"),
	}
	if truth, err := strconv.ParseBool(cmp.Or(c.status, fmt.Sprint(entry["status"]))); err == nil {
		c.status = map[bool]string{true: "True", false: "False"}[truth]
	}
	c.generation, _ = generationIn(entry)
	c.changed, _ = time.Parse(time.RFC3339, textIn(entry, "lastTransitionTime", "lastUpdateTime"))
	return c
}

// generationIn reads observedGeneration, which some controllers write as a string.
func generationIn(fields map[string]any) (int64, bool) {
	return integerIn(fields, "observedGeneration")
}

// integerIn returns the first of the named fields that holds a number, or a string of one.
func integerIn(fields map[string]any, names ...string) (int64, bool) {
	for _, name := range names {
		switch value := fields[name].(type) {
		case int64:
			return value, true
		case int:
			return int64(value), true
		case float64:
			return int64(value), true
		case string:
			if number, err := strconv.ParseInt(value, 10, 64); err == nil {
				return number, true
			}
		}
	}
	return 0, false
}

// textIn returns the first of the named fields that holds some text.
func textIn(fields map[string]any, names ...string) string {
	for _, name := range names {
		if text, _ := fields[name].(string); strings.TrimSpace(text) != "" {
			return strings.TrimSpace(text)
		}
	}
	return ""
}
