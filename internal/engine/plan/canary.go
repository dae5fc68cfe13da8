package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// CanaryInput is what the planner must know for a canary, beyond the live objects. It is read for a first plan without one.
type CanaryInput struct {
	ID string
	// Namespace is the default for a check's Service.
	Namespace string
	// Deployments holds those that are new or get a new pod template.
	Deployments map[manifest.ID]DeploymentChange
	// Config holds the ConfigMaps and Secrets that are new or get new data, as they would be after the write.
	Config map[manifest.ID]*unstructured.Unstructured
	canarycopy.Surroundings
}

// DeploymentChange is a Deployment before and after its write, which includes what other managers have set.
type DeploymentChange struct {
	// Live is nil for a new one.
	Live, Wanted *appsv1.Deployment
	// Content is Wanted with all of its fields.
	Content *unstructured.Unstructured
}

// canaryPlan is a canary with what the phases need to know of it.
type canaryPlan struct {
	*canary.Canary
	// early holds the new objects of the waves before the canary's Deployments, which those may depend on.
	early map[manifest.ID]bool
	// lastWave is the latest that has a copy.
	lastWave int
}

// planCanary returns nil and the reason if no running pod would be replaced.
func (p *planner) planCanary(writes []Write) (_ *canaryPlan, skipped string, refusals manifest.Errors) {
	running := filter.Keep(writes, func(w Write) bool {
		change, changes := p.Canary.Deployments[w.ID]
		return changes && canarycopy.ReplacesPods(change.Live, change.Wanted)
	})
	if len(running) == 0 {
		return nil, p.skipCanary(writes), nil
	}
	firstWave := slices.MinFunc(running, func(a, b Write) int { return a.Wave - b.Wave }).Wave
	c := &canaryPlan{early: p.earlyObjects(writes, firstWave), lastWave: firstWave}
	c.Canary = &canary.Canary{Percentages: p.Options.Canary, Services: p.Canary.NewServices, Announce: p.Options.AnnounceCanary}
	c.ID = p.Canary.ID
	if p.Owner.Name != "" {
		c.Release = p.Owner.Mark()
	}
	var copied []Write
	for _, w := range writes {
		c.Objects = append(c.Objects, w.ID)
		change, changes := p.Canary.Deployments[w.ID]
		if !changes || c.early[w.ID] || !canarycopy.StartsPods(change.Wanted) {
			continue
		}
		// A Deployment that has no pods yet is tried too, since the others may need it. If it cannot be, it only waits.
		switch obstacle := p.Canary.Obstacle(change.Live, change.Wanted); {
		case obstacle == nil:
			copied = append(copied, w)
			c.lastWave = max(c.lastWave, w.Wave)
		case canarycopy.ReplacesPods(change.Live, change.Wanted):
			refusals = append(refusals, w.Errorf(obstacle.Field, "", "%v", obstacle)...)
		}
	}
	p.copyConfig(c, writes, copied)
	for _, w := range copied {
		change := p.Canary.Deployments[w.ID]
		if err := c.AddDeployment(w.ID, change.Content, change.Live != nil && p.Canary.Serves(change.Wanted)); err != nil {
			refusals = append(refusals, w.Errorf("spec", "", "it cannot be copied for a canary: %v", err)...)
		}
	}
	c.Checks = p.canaryChecks(c, writes)
	if p.Options.DryRun {
		p.notices = append(p.notices, c.Describe()...)
	}
	return c, "", refusals
}

// skipCanary says why there is no canary. That is a warning if running pods are affected all the same.
func (p *planner) skipCanary(writes []Write) (why string) {
	changes := func(is func(*Write) bool) bool {
		return slices.ContainsFunc(writes, func(w Write) bool { return w.IsPending() && !w.Live.IsGone() && is(&w) })
	}
	say := p.warnf
	switch {
	case changes(func(w *Write) bool { return len(w.ChangedKeys) > 0 }) && !p.Options.RestartOnConfigChange:
		why = "this run changes no pod of a Deployment; --restart-on-config-change would try the new configuration on a canary"
	case changes(func(w *Write) bool { return w.Is(kinds.StatefulSet) || w.Is(kinds.DaemonSet) }):
		why = "this run changes no pod of a Deployment, and a StatefulSet or DaemonSet has no canary"
	case slices.ContainsFunc(writes, func(w Write) bool { return kinds.RollsOut(w.ID.GroupKind()) && !w.Live.IsGone() }):
		say, why = p.infof, "this run changes no pod that is running"
	case slices.ContainsFunc(writes, func(w Write) bool { return w.Is(kinds.Deployment) }):
		say, why = p.infof, "this is a first install, so there are no old pods to run beside"
	default:
		say, why = p.infof, "this run changes no pod of a Deployment"
	}
	say(manifest.ID{}, "skipping the canary: %s", why)
	return why
}

// earlyObjects leaves out the pods that would start with configuration which is held back.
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

func referenceID(from manifest.ID, reference podspec.Reference) manifest.ID {
	return manifest.ID{Kind: reference.Kind, Namespace: from.Namespace, Name: reference.Name}
}

// copyConfig copies the changed ConfigMaps and Secrets that the copied Deployments or the "before" hooks use.
func (p *planner) copyConfig(c *canaryPlan, writes, copied []Write) {
	used := map[manifest.ID]bool{}
	for _, w := range copied {
		for _, reference := range podspec.References(&p.Canary.Deployments[w.ID].Wanted.Spec.Template.Spec) {
			used[referenceID(w.ID, reference)] = true
		}
	}
	for _, hook := range p.hooksAt(record.Before).Writes {
		for _, reference := range hook.references() {
			used[referenceID(hook.ID, reference)] = true
		}
	}
	for _, w := range writes {
		if wanted := p.Canary.Config[w.ID]; wanted != nil && used[w.ID] && !c.early[w.ID] {
			c.AddConfig(w.ID, wanted)
		}
	}
}

// canaryChecks leaves out the checks of a new Service that will have no pods until after the canary.
func (p *planner) canaryChecks(c *canaryPlan, writes []Write) []rollout.Check {
	return filter.Keep(p.Options.Policy.Checks, func(given rollout.Check) bool {
		parsed, err := check.Parse(check.Spec(given))
		if err != nil {
			return true // The follower reports it.
		}
		service := parsed.Among(c.Objects, p.Canary.Namespace).Service
		isNew := slices.ContainsFunc(writes, func(w Write) bool { return w.ID == service && w.Live.IsGone() })
		selectsCopy := slices.ContainsFunc(c.Deployments, func(deployment canarycopy.Deployment) bool {
			spec, labels := c.Services[service], p.Canary.Deployments[deployment.Original].Wanted.Spec.Template.Labels
			return spec != nil && routing.Selector(spec) != nil && routing.Matches(spec.Selector, labels)
		})
		if isNew && !selectsCopy && !c.early[service] {
			p.warnf(manifest.ID{}, "check %s is not run in the canary, since %s is new", parsed, service.Short())
			return false
		}
		return true
	})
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
