package health

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/landfall-dev/landfall/internal/base/expr"
)

// ruleMethods are what a rule can call on the object, or on a part of it that has conditions, such as a listener.
var ruleMethods = []expr.Method{
	expr.NewMethod("condition", conditionFields),
	expr.NewMethod("isTrue", func(holder map[string]any, kind string) bool {
		return conditionFields(holder, kind)["status"] == "True"
	}),
	expr.NewMethod("isFalse", func(holder map[string]any, kind string) bool {
		return conditionFields(holder, kind)["status"] == "False"
	}),
}

var ruleLanguage = sync.OnceValues(func() (*expr.Language, error) { return expr.NewLanguage([]string{"object"}, ruleMethods...) })

// conditionFields returns the last condition of a type, because a controller that keeps a history appends to it.
// Every field is there, and is empty if the condition is not, so that a rule needs no has().
func conditionFields(holder map[string]any, kind string) map[string]string {
	var found map[string]any
	for _, item := range conditionList(holder) {
		if entry, _ := item.(map[string]any); entry["type"] == kind {
			found = entry
		}
	}
	fields := map[string]string{}
	for _, name := range []string{"type", "status", "reason", "message", "severity"} {
		fields[name], _ = found[name].(string)
	}
	if truth, err := strconv.ParseBool(fmt.Sprint(found["status"])); err == nil {
		fields["status"] = map[bool]string{true: "True", false: "False"}[truth]
	}
	return fields
}

func conditionList(holder map[string]any) []any {
	if status, isObject := holder["status"].(map[string]any); isObject {
		holder = status
	}
	list, _ := holder["conditions"].([]any)
	return list
}
