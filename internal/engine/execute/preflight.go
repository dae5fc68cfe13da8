package execute

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/inputerror"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// checkAll comes before the first write. It dry-runs all that the server can check by now, in every phase,
// so that bad input leaves the cluster as it was.
func (e *Executor) checkAll(ctx context.Context, known manifest.Errors) error {
	e.Report(e.plan.Notices...)
	known = slices.Clone(known)
	if err := inputerror.Collect(&known, e.checkHooks(ctx)); err != nil {
		return err
	}
	if err := e.prepareStage(ctx, plan.StageFoundation, known); err != nil || !e.plan.Preflight {
		return err
	}
	return e.warnOfStalePods(ctx)
}

// prepareStage plans the tasks whose kinds should be served by now, and dry-runs the tasks that have become checkable.
// It returns the known input errors together with those that it finds.
func (e *Executor) prepareStage(ctx context.Context, stage plan.Stage, known manifest.Errors) error {
	found := slices.Clone(known)
	if len(found) == 0 {
		if err := inputerror.Collect(&found, e.planNewlyServed(ctx, e.unservedAt(stage))); err != nil {
			return err
		}
	}
	err := inputerror.Collect(&found, e.preflight(ctx, stage))
	// Input errors that took until the deadline to show are reported, though no time is left to look for more.
	if err != nil && (len(found) == 0 || !errors.Is(err, context.DeadlineExceeded)) {
		return err
	}
	return inputerror.Join(found)
}

// preflight dry-runs every unchecked task that can be checked before a stage is written, whatever its own stage.
func (e *Executor) preflight(ctx context.Context, stage plan.Stage) error {
	if !e.plan.Preflight {
		return nil
	}
	due := filter.Keep(e.tasks.All, func(t *write.Task) bool {
		return t.Status == plan.Unchecked && e.isCheckable(t, stage) && !e.awaitsNamespace(t) && !t.Live.IsTerminating()
	})
	if len(due) == 0 {
		return nil
	}
	// The checks run in parallel and change their own tasks, so what they need of other tasks is read beforehand.
	ahead := writesAhead{stages: map[*write.Task]plan.Stage{}}
	for _, h := range e.hooks {
		if h.Phase >= e.current {
			ahead.stages[h.Task] = plan.StageCount
		}
	}
	for _, t := range filter.Keep(e.tasks.All, (*write.Task).IsPending) {
		ahead.stages[t] = t.Stage
		ahead.mayStartServer = ahead.mayStartServer || t.MayStartServer()
	}
	err := session.Each(ctx, e.Session, due, func(ctx context.Context, t *write.Task) error {
		return e.explain(t, e.retry(ctx, t, func() error {
			result, err := e.writer.DryRun(ctx, t)
			if err != nil {
				return e.postpone(t, err, ahead)
			}
			e.checked(t, result)
			return nil
		}))
	})
	for _, t := range due {
		t.Stage = max(t.Stage, t.CheckFrom)
	}
	return err
}

// isCheckable reports whether all that a task needs for its dry run is there before a stage of the current phase is written.
// A task of a later phase is checked as early as it can be, so that its input error comes before a hook has run.
func (e *Executor) isCheckable(t *write.Task, stage plan.Stage) bool {
	if t.Phase <= e.current {
		return t.CheckFrom <= stage
	}
	if t.AwaitsTurn || t.CheckFrom > min(stage, plan.StageConfig) {
		return false
	}
	crd := e.tasks.Get(t.DefinedBy)
	return t.CheckFrom == plan.StageFoundation || crd != nil && crd.Phase <= e.current
}

// writesAhead describes the tasks that are still to be written.
type writesAhead struct {
	stages         map[*write.Task]plan.Stage
	mayStartServer bool
}

// postpone moves a task's dry run behind a write that may remove the cause of err. If there is none, it returns err.
func (e *Executor) postpone(t *write.Task, err error, ahead writesAhead) error {
	if apierror.IsWebhookDown(err) && ahead.mayStartServer && t.Stage > plan.StageFoundation && t.Stage < plan.StageLate {
		t.CheckFrom = plan.StageLate
		t.Note = "not checked: " + apierror.Message(err)
		return nil
	}
	if id, isExpected := e.expectedFor(t, err); isExpected {
		t.Note = "not checked: it needs " + id.Short() + ", which an earlier release would write"
		return nil
	}
	for _, needed := range e.prerequisites(t, err) {
		stage, isAhead := ahead.stages[needed]
		switch {
		case isAhead && needed.Phase < t.Phase:
			t.AwaitsTurn = true
		case isAhead && needed.Phase == t.Phase && stage < t.Stage:
			t.CheckFrom = stage + 1
		default:
			continue
		}
		t.Note = "not checked: it needs " + needed.ID.Short() + " to be written first"
		return nil
	}
	return err
}

// awaitsNamespace reports whether the task's namespace is one that the run is yet to make.
func (e *Executor) awaitsNamespace(t *write.Task) bool {
	if e.plan.LacksNamespace && t.ID.Namespace == e.Cluster.Namespace() {
		return true
	}
	namespace := e.tasks.Get(t.NamespaceID())
	return namespace != nil && namespace.IsPending() && namespace.Live.IsGone()
}

// prerequisites returns the tasks whose writes could make the server stop rejecting a task with err.
func (e *Executor) prerequisites(t *write.Task, err error) []*write.Task {
	var needed []*write.Task
	for _, id := range namedBy(t, err) {
		if other := e.tasks.Get(id); other != nil {
			needed = append(needed, other)
		}
		for _, h := range e.hooks {
			if h.entryID == id {
				needed = append(needed, h.Task)
			}
		}
	}
	if apierrors.IsForbidden(err) && (t.Is(kinds.Pod) || strings.Contains(err.Error(), "quota")) {
		needed = append(needed, filter.Keep(e.tasks.All, func(other *write.Task) bool {
			return other.ID.Namespace == t.ID.Namespace && (other.Is(kinds.ResourceQuota) || other.Is(kinds.LimitRange))
		})...)
	}
	// The server may still have a changed CRD's older schema in its cache. That cannot be so for a new CRD.
	if crd := e.tasks.Get(t.DefinedBy); crd != nil && crd.Existed && errors.Is(err, kube.ErrInvalid) {
		needed = append(needed, crd)
	}
	return needed
}

// namedBy returns the objects that a task names, and whose absence could make the server reject it with err.
func namedBy(t *write.Task, err error) (named []manifest.ID) {
	need := func(kind schema.GroupKind, namespace, name string) {
		named = append(named, manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name})
	}
	forbidden := apierrors.IsForbidden(err)
	switch {
	case t.ID.Group == kinds.RBACGroup && (forbidden || apierrors.IsNotFound(err)):
		need(kinds.Role, t.ID.Namespace, t.Get("roleRef.name").Str)
		need(kinds.ClusterRole, "", t.Get("roleRef.name").Str)
	case t.Is(kinds.Pod) && forbidden:
		need(kinds.ServiceAccount, t.ID.Namespace, t.Get("spec.serviceAccountName").Str)
		need(kinds.PriorityClass, "", t.Get("spec.priorityClassName").Str)
		need(kinds.RuntimeClass, "", t.Get("spec.runtimeClassName").Str)
		need(kinds.Namespace, "", t.ID.Namespace) // Its labels set the pod security level.
	case apierrors.IsNotFound(err):
		need(kinds.Namespace, "", t.ID.Namespace)
	}
	return named
}

// expectedFor returns an object of an earlier release that could make the server stop rejecting a task with err.
func (e *Executor) expectedFor(t *write.Task, err error) (manifest.ID, bool) {
	named := namedBy(t, err)
	if apierrors.IsNotFound(err) {
		named = append(named, t.NamespaceID())
	}
	// A CRD that would change may get the field that the task uses.
	if errors.Is(err, kube.ErrInvalid) && t.Resource != nil {
		crd := kinds.CustomResourceDefinition
		named = append(named, manifest.ID{Group: crd.Group, Kind: crd.Kind, Name: t.Resource.Plural + "." + t.ID.Group})
	}
	for _, id := range named {
		if slices.Contains(e.plan.Expected, id) {
			return id, true
		}
	}
	return manifest.ID{}, false
}
