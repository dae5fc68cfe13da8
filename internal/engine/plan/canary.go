package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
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
	// IsRecreated is set if the write deletes the live one first.
	IsRecreated bool
}

// canaryPlan is a canary with what the phases need to know of it.
type canaryPlan struct {
	*canary.Canary
	// early holds the new objects of the waves before the canary's Deployments, which those may depend on.
	early map[manifest.ID]bool
	// firstWave is the earliest in which running pods are replaced, and lastWave the latest that has a copy.
	firstWave, lastWave int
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
	c := &canaryPlan{early: p.earlyObjects(writes, firstWave), firstWave: firstWave, lastWave: firstWave}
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
			continue
		}
		c.Deployments[len(c.Deployments)-1].IsRecreated = change.IsRecreated
	}
	p.warnOfHeldWaves(c, writes)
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

func referenceID(from manifest.ID, reference podspec.Reference) manifest.ID {
	return manifest.ID{Kind: reference.Kind, Namespace: from.Namespace, Name: reference.Name}
}

// copyConfig copies the changed ConfigMaps and Secrets that the copied Deployments, or the hooks ahead of them, use.
func (p *planner) copyConfig(c *canaryPlan, writes, copied []Write) {
	used := map[manifest.ID]bool{}
	for _, w := range copied {
		for _, reference := range podspec.References(&p.Canary.Deployments[w.ID].Wanted.Spec.Template.Spec) {
			used[referenceID(w.ID, reference)] = true
		}
	}
	early, _ := c.splitSyncHooks(p.hooksAt(record.Sync))
	for _, hook := range slices.Concat(p.hooksAt(record.Before).Writes, early.Writes) {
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

// canaryChecks leaves out the checks that only the rest of the run can make pass: those of a Service that has no copy behind it,
// and that is new or leads to a workload whose change is held back.
func (p *planner) canaryChecks(c *canaryPlan, writes []Write) []rollout.Check {
	return filter.Keep(p.Options.Policy.Checks, func(given rollout.Check) bool {
		parsed, err := check.Parse(check.Spec(given))
		if err != nil {
			return true // The follower reports it.
		}
		id := parsed.Among(c.Objects, p.Canary.Namespace).Service
		service := p.Canary.Service(id)
		isBehind := func(w Write) bool {
			if w.ID.Namespace != id.Namespace || !kinds.RollsOut(w.ID.GroupKind()) {
				return false
			}
			labels := map[string]string{}
			for key, value := range w.Get("spec.template.metadata.labels").Map() {
				labels[key] = value.Str
			}
			return canarycopy.Selects(service, labels)
		}
		if slices.ContainsFunc(writes, func(w Write) bool { return c.copiesDeployment(w.ID) && isBehind(w) }) {
			return true
		}
		held := slices.IndexFunc(writes, func(w Write) bool {
			// A Prometheus that is about to be changed can still be asked about the copies.
			return !c.early[w.ID] && (w.ID == id && w.Live.IsGone() || given.HTTP != "" && w.IsPending() && isBehind(w))
		})
		if held >= 0 {
			p.warnf(manifest.ID{}, "check %s is not run in the canary, since it is about %s, which is not tried", parsed, writes[held].ID.Short())
		}
		return held < 0
	})
}

func (c *canaryPlan) copiesDeployment(id manifest.ID) bool {
	return slices.ContainsFunc(c.Deployments, func(copied canarycopy.Deployment) bool { return copied.Original == id })
}
