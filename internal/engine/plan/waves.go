package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// waves returns a phase for each wave, the lowest first. There is always at least one.
func (p *planner) waves(writes []Write, sync Hooks) []Phase {
	numbers := wavesOf(writes, sync)
	phases := make([]Phase, len(numbers))
	for i, number := range numbers {
		isLast := i == len(numbers)-1
		own := writes // One wave is the usual case, and needs no copy.
		if len(numbers) > 1 {
			own = filter.Keep(writes, func(w Write) bool { return w.Wave == number })
		}
		phases[i] = Phase{
			Steps:     []Step{WriteObjects(own)},
			Hooks:     Hooks{Event: sync.Event, Writes: filter.Keep(sync.Writes, func(w HookWrite) bool { return w.Wave == number })},
			Gate:      gate.Healthy{ReplaceStuckPods: p.isRollback() || p.followsBadRevision(), Required: !isLast},
			JudgesAll: isLast && i > 0,
		}
		if len(numbers) > 1 {
			phases[i].Title = fmt.Sprint("wave ", number)
		}
	}
	return phases
}

func wavesOf(writes []Write, sync Hooks) []int {
	numbers := map[int]bool{}
	for i := range writes {
		numbers[writes[i].Wave] = true
	}
	for _, hook := range sync.Writes {
		numbers[hook.Wave] = true
	}
	if len(numbers) == 0 {
		return []int{0}
	}
	return slices.Sorted(maps.Keys(numbers))
}

// isFoundation picks what is written ahead of every hook and wave: a chart's crds/ folder, and the Namespaces and CRDs
// that do not exist yet. One that exists keeps its turn, since a hook may have to prepare for its change.
func isFoundation(w *Write) bool {
	return w.Keep == record.ChartCRD || w.Stage == StageFoundation && w.Wave <= 0 && w.Live.IsGone()
}

// configurationKinds are written ahead of a "before" hook. None of them restarts a pod or moves traffic.
var configurationKinds = []schema.GroupKind{
	kinds.Namespace, kinds.ConfigMap, kinds.Secret, kinds.ServiceAccount, kinds.PersistentVolumeClaim, kinds.PersistentVolume,
	kinds.Role, kinds.RoleBinding, kinds.ClusterRole, kinds.ClusterRoleBinding,
	kinds.StorageClass, kinds.PriorityClass, kinds.RuntimeClass, kinds.ResourceQuota, kinds.LimitRange,
}

// isConfiguration picks what is written ahead of these hooks. Configuration in a later wave keeps its turn, unless
// one of the hooks names it.
func (h Hooks) isConfiguration(w *Write) bool {
	if !slices.Contains(configurationKinds, w.ID.GroupKind()) {
		return false
	}
	return w.Wave <= 0 || slices.ContainsFunc(h.Writes, func(hook HookWrite) bool {
		return hook.ID.Namespace == w.ID.Namespace && slices.ContainsFunc(hook.references(), func(reference podspec.Reference) bool {
			return reference.Kind == w.ID.Kind && reference.Name == w.ID.Name
		})
	})
}
