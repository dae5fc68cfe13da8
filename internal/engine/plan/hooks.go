package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Hooks are those of one event, in the order in which they run.
type Hooks struct {
	Event  record.HookEvent
	Writes []HookWrite
}

// HookWrite is one hook to run.
type HookWrite struct {
	Write
	// Shared is set if the release has an ordinary object of the same name. The hook then only creates it if it is missing.
	Shared bool
	// Adopts lets the hook replace an object that is not a hook of the release.
	Adopts bool
	// ReadsCopies has its pods read the canary's copies of ConfigMaps and Secrets.
	ReadsCopies bool
}

// IsInstall reports whether the release has never been deployed, by Landfall or by a Helm release that this run adopts.
// After a first install that failed, the next is still an install, so that its hooks are not skipped.
func (in Input) IsInstall() bool {
	_, deployed := in.History.Deployed()
	return !deployed && !in.Origin.FromHelm
}

// eventsAround returns the events of Helm that come before and after the waves.
func (in Input) eventsAround() (pre, post record.HookEvent) {
	switch {
	case in.Target != nil:
		return record.PreRollback, record.PostRollback
	case in.IsInstall():
		return record.PreInstall, record.PostInstall
	}
	return record.PreUpgrade, record.PostUpgrade
}

// Events lists those that an apply or a rollback passes if all goes well.
func (in Input) Events() []record.HookEvent {
	pre, post := in.eventsAround()
	if in.Target != nil {
		return []record.HookEvent{pre, post}
	}
	return []record.HookEvent{pre, record.Before, record.Sync, post, record.After}
}

// repeatsInput reports whether the latest revision was made from the same input, and in a rollback for the same target.
func (p *planner) repeatsInput() bool {
	latest := p.History.Latest
	if latest == nil || p.isRollback() && latest.RollbackTarget() != p.Target.Revision.Number {
		return false
	}
	return latest.Origin.Digest == p.Origin.Digest
}

// runsHooks is false if the input has been deployed already. A run that only repairs drift runs none.
func (p *planner) runsHooks() bool {
	isDeployed := p.repeatsInput() && p.History.Latest.Status.Good() || p.returnsToDeployed()
	return !p.Options.NoHooks && (p.Options.Force || !isDeployed)
}

func (p *planner) hooksAt(event record.HookEvent) Hooks {
	if !p.runsHooks() {
		return Hooks{Event: event}
	}
	return p.dueHooks(event)
}

func (p *planner) dueHooks(event record.HookEvent) Hooks {
	hooks := Hooks{Event: event}
	for _, object := range p.Hooks {
		if !object.Hook.RunsAt(event) {
			continue
		}
		w := Write{Object: object, Status: Unchecked, Action: rollout.Created, Manager: p.Owner.Manager()}
		w.DefinedBy = p.crds[object.ID.GroupKind()]
		// A deletion and a test have no bundle, so there the record says which objects the release has.
		isTracked := len(p.Bundle) == 0 && p.History.Entry(object.ID) != nil
		hooks.Writes = append(hooks.Writes, HookWrite{Write: w, Shared: p.inBundle[object.ID] || isTracked, Adopts: p.Options.Adopt})
	}
	slices.SortStableFunc(hooks.Writes, compareHooks)
	return hooks
}

func (p *planner) isHook(id manifest.ID) bool {
	return slices.ContainsFunc(p.Hooks, func(hook Object) bool { return hook.ID == id })
}

// hookKindOrder is the order in which Helm installs kinds. Argo CD's is nearly the same.
var hookKindOrder = strings.Fields(`PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount
	Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role
	RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob
	IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration`)

// compareHooks orders by weight. After that Helm goes by name and then kind, and Argo CD by kind and then name.
func compareHooks(a, b HookWrite) int {
	helmName := func(w HookWrite) string {
		if w.Hook.Helm {
			return w.ID.Name
		}
		return ""
	}
	// As an unsigned number, the -1 of a kind that is not listed comes last.
	rank := func(w HookWrite) uint { return uint(slices.Index(hookKindOrder, w.ID.Kind)) }
	return cmp.Or(
		cmp.Compare(a.Hook.Weight, b.Hook.Weight),
		cmp.Compare(helmName(a), helmName(b)),
		cmp.Compare(rank(a), rank(b)),
		cmp.Compare(a.ID.Kind, b.ID.Kind),
		cmp.Compare(a.ID.Name, b.ID.Name),
	)
}

// resumedRuns returns how far the hooks had come, if a run with the same input was stopped before their verdict.
func (p *planner) resumedRuns() []record.HookRun {
	if runs, isRetry := p.runsOfLastTry(); isRetry {
		return runs
	}
	if runs, isRetry := p.runsOfLastUndo(); isRetry {
		return runs
	}
	latest := p.History.Latest
	if latest == nil || p.Options.Force {
		return nil
	}
	runs := filter.Keep(latest.HookRuns, func(run record.HookRun) bool {
		return run.Digest == p.Origin.Digest && slices.Contains(p.Events(), run.Event)
	})
	if !wasCutOff(latest) && !slices.ContainsFunc(runs, isStarted) {
		return nil
	}
	return unlessFailed(runs)
}

// unfinishedRuns returns, in a rollback, the runs of the apply's event that has a hook still running. The rollback's revision
// keeps them, so that the next apply of that input waits for the hook and does not start it again.
func (p *planner) unfinishedRuns() []record.HookRun {
	if !p.isRollback() {
		return nil
	}
	runs := p.History.Latest.HookRuns
	return filter.Keep(runs, func(run record.HookRun) bool {
		isUnfinished := slices.ContainsFunc(runs, func(other record.HookRun) bool { return other.Event == run.Event && isStarted(other) })
		return isUnfinished && !slices.Contains(p.Events(), run.Event) && !run.IsOfDeletion()
	})
}

// awaitEarlierHooks keeps a run from cutting in half a hook that it does not take over, or from running beside it. A hook
// that outlasted its run's timeout is not waited for, or one that hangs would hold up the fix and the rollback.
func (p *planner) awaitEarlierHooks(resumed []record.HookRun) []Step {
	latest := p.History.Latest
	if latest == nil || !wasCutOff(latest) {
		return nil
	}
	// A run with another digest has come down through a rollback, after its timeout.
	others := filter.Keep(latest.HookRuns, func(run record.HookRun) bool {
		// A retry also hands on the runs of a failure and a rollback, to which it may never come.
		isHandedOn := run.Event == record.OnFailure || !p.isRollback() && slices.Contains(rollbackEvents, run.Event)
		return isStarted(run) && run.Digest == latest.Origin.Digest && (isHandedOn || !slices.Contains(resumed, run))
	})
	if len(others) == 0 {
		return nil
	}
	return []Step{AwaitHooks(others)}
}

func wasCutOff(revision *record.Revision) bool {
	return revision.Status == record.Pending || revision.Status == record.Interrupted
}

func isStarted(run record.HookRun) bool { return run.State == record.HookStarted }

// unlessFailed drops the runs of an event in which a hook failed. Its hooks start over, since the earlier ones may
// have been deleted by their policies.
func unlessFailed(runs []record.HookRun) []record.HookRun {
	return filter.Keep(runs, func(run record.HookRun) bool {
		return !slices.ContainsFunc(runs, func(other record.HookRun) bool { return other.Event == run.Event && other.State == record.HookFailed })
	})
}
