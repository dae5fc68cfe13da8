package write

import (
	"maps"
	"slices"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// WarnOfSideEffects compares the live object with the result of a write or a dry run. It warns of the fields that the
// write takes from other managers, and of a new pod template that no pod will use.
func (w *Writer) WarnOfSideEffects(t *Task, result *plan.Live) {
	if t.Live == nil || result == nil {
		return
	}
	if t.Restores == nil && !t.WarnedOfOverwrites && t.Live.UID == result.UID {
		taken := t.takenFields(result)
		for _, manager := range slices.Sorted(maps.Keys(taken)) {
			if len(taken[manager]) > 0 {
				w.Warnf(t.ID, "the file takes %s from %q", plan.ListSome(taken[manager], "fields"), manager)
			}
		}
	}
	if t.ChangesTemplate && (t.Is(kinds.ReplicaSet) || t.Is(kinds.ReplicationController)) {
		w.Warnf(t.ID, "its running pods keep the old template, so the verdict does not test the new one")
	}
}

// takenFields returns the paths that the write takes, by their earlier manager.
func (t *Task) takenFields(result *plan.Live) map[string][]string {
	taken := ownership.Taken(t.Live.ManagedFields, result.ManagedFields, t.Manager)
	if !t.Is(kinds.Secret) {
		return taken
	}
	// The server notes no conflict for a key that another manager wrote as stringData.
	for _, entry := range t.LiveManagers() {
		if entry.Manager == t.Manager {
			continue
		}
		theirs := ownership.Fields(entry)
		for _, key := range t.ChangedKeys {
			path := ownership.Path("data", key)
			if theirs.Has(path) && !slices.Contains(taken[entry.Manager], path.String()) {
				taken[entry.Manager] = append(taken[entry.Manager], path.String())
			}
		}
	}
	return taken
}
