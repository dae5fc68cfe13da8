package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// Stage orders the writes of one step, by what their kinds need to exist first. The writes of a stage run in parallel.
// Nothing waits for health between stages: that is what a phase's gate is for.
type Stage int

// The stages, in order.
const (
	StageFoundation Stage = iota // Namespaces and CRDs.
	StageConfig                  // What pods need, and the built-in kinds that are not listed.
	StageBindings                // What needs an object of StageConfig to exist.
	StageWorkloads               // Workloads and custom resources.
	StageWebhooks                // Webhooks and aggregated APIs, which would block requests while their servers start.
	StageLate                    // What has to wait for a workload of the same bundle, such as its operator.
	StageCount
)

// StageOf returns the stage in which a kind is usually written. A prune goes in the reverse order.
func StageOf(kind schema.GroupKind) Stage {
	switch kind {
	case kinds.Namespace, kinds.CustomResourceDefinition:
		return StageFoundation
	case kinds.RoleBinding, kinds.ClusterRoleBinding, kinds.Ingress, kinds.PersistentVolumeClaim:
		return StageBindings
	// An autoscaler that finds no target waits a whole period before it looks again, so it comes after the workloads too.
	case kinds.APIService, kinds.HorizontalPodAutoscaler:
		return StageWebhooks
	}
	switch {
	case kind.Group == kinds.AdmissionGroup:
		return StageWebhooks
	case kind == kinds.Pod, kinds.OwnsPods(kind), !scheme.Scheme.IsGroupRegistered(kind.Group):
		return StageWorkloads
	default:
		return StageConfig
	}
}

// EarliestStage returns the object's stage, unless something makes it wait.
func (o *Object) EarliestStage() Stage {
	// The token controller deletes a token whose ServiceAccount it cannot find.
	if o.Is(kinds.Secret) && o.Get("type").Str == string(corev1.SecretTypeServiceAccountToken) {
		return StageBindings
	}
	return StageOf(o.ID.GroupKind())
}

// MayStartServer reports whether a pending write could start something that registers a kind or answers a webhook.
func (w *Write) MayStartServer() bool {
	return w.IsPending() && w.Resource != nil && (w.EarliestStage() == StageWorkloads || w.Is(kinds.APIService))
}

// expectsKindOf reports whether another release would bring a CRD of the write's group, or something that could register one.
func (p *planner) expectsKindOf(w *Write) bool {
	return slices.ContainsFunc(p.Options.Expected, func(id manifest.ID) bool {
		_, group, _ := strings.Cut(id.Name, ".")
		kind := id.GroupKind()
		return kind == kinds.CustomResourceDefinition && group == w.GVK.Group || kind == kinds.APIService || kinds.OwnsPods(kind)
	})
}

// scheduleUnserved decides when to wait for each kind that is not served yet. If nothing in the bundle could
// register the kind, the wait comes before the first write, so that a typo leaves nothing half applied.
func (p *planner) scheduleUnserved(writes []*Write) {
	mayStartServers := slices.ContainsFunc(writes, (*Write).MayStartServer) || p.runsHooks() && len(p.Hooks) > 0
	for _, w := range writes {
		switch {
		case w.Status != Unserved:
		case w.DefinedBy != manifest.ID{}:
			w.CheckFrom = StageFoundation + 1
		case mayStartServers || p.isRollback() || w.APIDown || p.expectsKindOf(w):
			w.Stage = StageLate
			w.CheckFrom = StageLate
		}
	}
}
