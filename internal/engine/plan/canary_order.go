package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// This file decides what is written ahead of a canary, and what only once that has passed.

// earlyObjects returns the new objects of the waves before firstWave. It leaves out the pods that would start with
// configuration which is held back.
func (p *planner) earlyObjects(writes []Write, firstWave int) map[manifest.ID]bool {
	early := map[manifest.ID]bool{}
	for _, w := range writes {
		early[w.ID] = w.Wave < firstWave && w.IsPending() && w.Live.IsGone()
	}
	for _, w := range writes {
		for _, reference := range w.references() {
			if id := referenceID(w.ID, reference); p.Canary.Config[id] != nil && !early[id] {
				early[w.ID] = false
			}
		}
	}
	return early
}

// splitSyncHooks takes out those of the waves before the canary's Deployments. One may be a migration that the new pods need.
func (c *canaryPlan) splitSyncHooks(sync Hooks) (early, late Hooks) {
	early.Event, late.Event = record.Sync, record.Sync
	for _, hook := range sync.Writes {
		if hook.Wave < c.firstWave {
			early.Writes = append(early.Writes, hook)
		} else {
			late.Writes = append(late.Writes, hook)
		}
	}
	return early, late
}

// readingCopies marks hooks that run while the real ConfigMaps and Secrets are still the stable pods'.
func readingCopies(hooks Hooks) Hooks {
	for i := range hooks.Writes {
		hooks.Writes[i].ReadsCopies = true
	}
	return hooks
}

// warnOfHeldWaves names the changes that come before the canary's Deployments in any other run, and so may be needed by them.
func (p *planner) warnOfHeldWaves(c *canaryPlan, writes []Write) {
	var held []string
	for _, w := range writes {
		isConfiguration := slices.Contains(configurationKinds, w.ID.GroupKind())
		if w.Wave < c.firstWave && w.IsPending() && !c.early[w.ID] && !c.copiesDeployment(w.ID) && !isConfiguration && !isFoundation(&w) {
			held = append(held, w.ID.Short())
		}
	}
	if len(held) > 0 {
		const format = "the canary runs without the changes to %s in an earlier wave; if the new pods need those, apply them first"
		p.warnf(manifest.ID{}, format, ListSome(held, "objects"))
	}
}

// goesAhead picks what is written ahead of the canary and the "before" hooks: what new pods need, other than configuration
// that can be copied, and a new Service through which they may reach each other.
func (c *canaryPlan) goesAhead(w *Write, before Hooks) bool {
	switch {
	case w.Is(kinds.ConfigMap), w.Is(kinds.Secret):
		return c.early[w.ID]
	case w.Is(kinds.Service):
		serviceType := corev1.ServiceType(w.Get("spec.type").Str)
		isExposed := serviceType == corev1.ServiceTypeLoadBalancer || serviceType == corev1.ServiceTypeNodePort
		return w.Live.IsGone() && !isExposed && !c.early[w.ID] && w.Wave <= c.lastWave
	}
	return isWrittenAheadOfCanary(w) && w.Wave <= c.lastWave || len(before.Writes) > 0 && before.isConfiguration(w)
}

// isWrittenAheadOfCanary reports whether an object is of a kind that a run may have changed although its canary failed.
func isWrittenAheadOfCanary(w *Write) bool {
	return slices.Contains(configurationKinds, w.ID.GroupKind()) && !w.Is(kinds.ConfigMap) && !w.Is(kinds.Secret)
}

// skipIfSpared keeps the rollback of a failed canary off the objects that the run never wrote. Otherwise it would undo
// changes by hand, and so restart stable pods.
func (p *planner) skipIfSpared(w *Write) bool {
	target := p.targetEntries[w.ID]
	if !p.isAutomaticRollback() || !p.checkpoint.InCanary || target == nil || w.Live.IsGone() || isWrittenAheadOfCanary(w) {
		return false
	}
	w.Entry = *target
	w.skip()
	return true
}
