package execute

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Effect is what a run would do to one object, in a form that two dry runs can be compared by. Jobs store it.
//
// It leaves out the new values. The input decides those, and the server draws some anew for each dry run, such as a node port.
type Effect struct {
	ID     manifest.ID    `json:"id"`
	Action rollout.Action `json:"action"`
	Hook   string         `json:"hook,omitempty"`
	// Loss is a digest of the live values that would be overwritten or deleted. It is empty if there are none.
	Loss string `json:"loss,omitempty"`
}

// Effects returns those that [Executor.Diff] has found, sorted.
func (e *Executor) Effects() []Effect {
	effects := slices.Clone(e.effects)
	for _, left := range e.pruner.Leftovers {
		if left.Action == rollout.Kept {
			effects = append(effects, Effect{ID: left.ID, Action: rollout.Kept})
		}
	}
	for _, deletion := range e.deletions {
		effects = append(effects, Effect{ID: deletion.ID, Action: rollout.Deleted, Loss: digestOf(deletion.UID)})
	}
	for _, h := range e.hooks {
		effects = append(effects, Effect{ID: h.entryID, Action: rollout.Created, Hook: string(h.event)})
	}
	slices.SortFunc(effects, func(a, b Effect) int {
		return cmp.Or(cmp.Compare(a.ID.String(), b.ID.String()), cmp.Compare(a.Hook, b.Hook), cmp.Compare(a.Action, b.Action))
	})
	return effects
}

// noteEffect takes the two sides of an object's diff. A digest can be guessed at, so no Secret's value goes into it.
func (e *Executor) noteEffect(object rollout.ObjectResult, before, after *unstructured.Unstructured) {
	effect := Effect{ID: object.ID, Action: object.Action}
	var lost any
	switch {
	case before == nil:
	case object.Action == rollout.Configured:
		lost = overwritten(before.Object, after.Object)
	default:
		// Controllers keep notes in an object's metadata, and add finalizers to it.
		content := maps.Clone(before.Object)
		delete(content, "metadata")
		lost = content
	}
	if lost != nil {
		live := e.liveOf(object.ID)
		if object.ID.GroupKind() == kinds.Secret {
			lost = live.ResourceVersion
		}
		effect.Loss = digestOf([]any{live.UID, lost})
	}
	e.effects = append(e.effects, effect)
}

func (e *Executor) liveOf(id manifest.ID) *plan.Live {
	if t := e.tasks.Get(id); t != nil {
		return t.Live
	}
	return e.leftover(id).Lookup.Live
}

// overwritten returns the parts of a JSON value that differ in another, or nil if none does. What stays as it is has no part
// in it, so an autoscaler may go on changing the replicas that a write leaves to it.
func overwritten(before, after any) any {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch before := before.(type) {
	case map[string]any:
		later, _ := after.(map[string]any)
		fields := map[string]any{}
		for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(later))) {
			if _, seen := fields[key]; !seen && !reflect.DeepEqual(before[key], later[key]) {
				fields[key] = overwritten(before[key], later[key])
			}
		}
		return fields
	case []any:
		if later, _ := after.([]any); len(later) == len(before) {
			items := make([]any, len(before))
			for i := range before {
				items[i] = overwritten(before[i], later[i])
			}
			return items
		}
	}
	return before
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // what was read as JSON can be written as JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
