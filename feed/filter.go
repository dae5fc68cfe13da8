package feed

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/internal/base/expr"
)

func compileWhere(source string) (*expr.Program, error) {
	return expr.Compile(source, "object", "oldObject", "type")
}

// wants applies the filters that drop single changes, the cheapest first.
func (w *watch) wants(change Change) bool {
	if len(w.On) > 0 && !slices.Contains(w.On, change.Type) {
		return false
	}
	if !w.CreatedBy.IsZero() && createdAt(change.Object).After(w.CreatedBy) {
		return false
	}
	if w.Match != nil && !w.Match(change) {
		return false
	}
	if w.where == nil {
		return true
	}
	matches, err := w.evaluate(change)
	if err != nil {
		w.warnOnce("where "+string(change.Type),
			fmt.Errorf("dropping each %s that the condition fails on, such as that of %s: %w", change.Type, change.Subject.Short(), err))
	}
	return matches
}

func (w *watch) evaluate(change Change) (bool, error) {
	variables := map[string]any{"type": string(change.Type)}
	for name, raw := range map[string][]byte{"object": change.Object, "oldObject": change.OldObject} {
		var value any
		if raw != nil && w.where.Uses(name) {
			if err := json.Unmarshal(raw, &value); err != nil {
				return false, err
			}
		}
		variables[name] = value
	}
	return w.where.Eval(variables)
}

func createdAt(object []byte) time.Time {
	return gjson.GetBytes(object, "metadata.creationTimestamp").Time()
}
