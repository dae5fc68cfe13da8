package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// phase is a planned phase whose steps are ready to run.
type phase struct {
	// title is announced to the user. Every phase has a name, for its events.
	title, name string
	steps       []step
	hooks       []*hook
	gate        gate.Gate
	judgesAll   bool
}

type step struct {
	run func(context.Context) error
	// cleansUp is set if the step's error says nothing of whether the change arrived.
	cleansUp bool
}

func (e *Executor) newPhase(planned plan.Phase) phase {
	p := phase{title: planned.Title, name: nameOf(planned), gate: planned.Gate, judgesAll: planned.JudgesAll, hooks: e.newHooks(planned.Hooks)}
	e.hooks = append(e.hooks, p.hooks...)
	for _, plannedStep := range planned.Steps {
		p.steps = append(p.steps, e.newStep(plannedStep))
	}
	return p
}

func nameOf(planned plan.Phase) string {
	switch planned.Gate.(type) {
	case gate.Healthy:
		return cmp.Or(planned.Title, timeline.Rollout)
	case gate.Bake:
		return timeline.Checks
	case gate.Gone:
		return "deletion"
	}
	switch {
	case len(planned.Hooks.Writes) > 0:
		return string(planned.Hooks.Event) + " hooks"
	case slices.ContainsFunc(planned.Steps, func(step plan.Step) bool { _, is := step.(plan.RemoveCanary); return is }):
		return "removal of the canary"
	}
	return "preparation"
}

func (e *Executor) newStep(planned plan.Step) step {
	switch planned := planned.(type) {
	case plan.WriteObjects:
		tasks := e.tasks.Add(planned)
		return step{run: func(ctx context.Context) error { return e.writeObjects(ctx, tasks) }}
	case plan.RepairObjects:
		tasks := e.tasks.Add(planned)
		return step{run: func(ctx context.Context) error { return e.repairObjects(ctx, tasks) }}
	case plan.DeleteObjects:
		e.deletions = append(e.deletions, planned...)
		return step{run: func(ctx context.Context) error { return e.deleteObjects(ctx, planned) }}
	case plan.AwaitHooks:
		return step{run: func(ctx context.Context) error { return e.awaitEarlierHooks(ctx, planned) }}
	case plan.StartCanary:
		return step{run: e.startCanary}
	case plan.RemoveCanary:
		return step{run: func(ctx context.Context) error {
			e.copies.Remove(ctx)
			return nil
		}}
	case plan.Disown:
		e.disowns = true
		return step{run: e.disown}
	case plan.Forget:
		return step{cleansUp: true, run: func(ctx context.Context) error { return e.forget(ctx, planned) }}
	case plan.Prune:
		return step{cleansUp: true, run: func(ctx context.Context) error {
			if err := e.saveIntent(ctx); err != nil {
				return err
			}
			return e.prune(ctx, planned)
		}}
	}
	panic(fmt.Sprintf("the executor does not know the step %T", planned))
}

// runPhases returns the verdict on the phases that ran. It is nil if an error came before any change.
func (e *Executor) runPhases(ctx context.Context) (verdict *rollout.Result, err error) {
	timed, cancel := e.UntilTimeout(ctx)
	defer cancel()
	if err := e.checkAll(timed, e.plan.Errors); err != nil {
		return nil, err
	}
	if err := e.watchRuledKinds(timed); err != nil {
		return nil, err
	}
	verdict = &rollout.Result{Verdict: rollout.Healthy, Problems: []health.Problem{}}
	for i, phase := range e.phases {
		e.current = i
		e.Enter(phase.name)
		if phase.title != "" && slices.ContainsFunc(e.tasks.All, func(t *write.Task) bool { return t.Phase == i && t.IsPending() }) {
			e.Infof(manifest.ID{}, "%s", phase.title)
		}
		for _, step := range phase.steps {
			if err := e.Yielded(); err != nil {
				return e.verdictOnError(ctx, verdict, step, err)
			}
			if err := e.runStep(ctx, step); err != nil {
				return e.verdictOnError(ctx, verdict, step, err)
			}
		}
		if len(phase.hooks) > 0 {
			ofHooks, err := e.runHooks(ctx, phase.hooks, e.TimeLeft())
			if err != nil {
				return e.verdictOnError(ctx, verdict, step{}, err)
			}
			verdict = combined(verdict, ofHooks)
		}
		if phase.gate != nil && !isBad(verdict) {
			verdict, err = e.awaitGate(ctx, phase, verdict)
		}
		if err != nil || isBad(verdict) {
			break
		}
	}
	return verdict, err
}

// runStep looks the deadline up afresh, since a canary moves it.
func (e *Executor) runStep(ctx context.Context, step step) error {
	ctx, cancel := e.UntilTimeout(ctx)
	defer cancel()
	return step.run(ctx)
}

// isBad reports whether a verdict stops the run. It accepts nil.
func isBad(verdict *rollout.Result) bool {
	return verdict != nil && (verdict.Verdict == rollout.Failed || verdict.Verdict == rollout.Timeout)
}

// watchRuledKinds tells the follower of the objects that a health rule is for. Otherwise it would warn at the first gate
// that the rule for a later wave is not used.
func (e *Executor) watchRuledKinds(ctx context.Context) error {
	rules := ruleset.NewIndex(e.Rules)
	ruled := filter.Keep(e.tasks.All, func(t *write.Task) bool { return t.Phase > 0 && rules.Has(t.ID.GroupKind()) })
	if len(ruled) == 0 {
		return nil
	}
	return e.Follower.Watch(ctx, idsToFollow(ruled)...)
}

// awaitGate returns the verdict on this phase and the earlier ones together. With an error, that is Unknown.
func (e *Executor) awaitGate(ctx context.Context, phase phase, earlier *rollout.Result) (*rollout.Result, error) {
	for _, target := range e.followed {
		if _, wasJudged := e.judged[target.ID]; wasJudged && phase.judgesAll {
			e.Follower.Add(target)
		}
	}
	if _, judgesServices := phase.gate.(gate.Healthy); judgesServices {
		ctx = routing.WithOutlook(ctx, e.outlook(ctx))
	}
	waiting, stop := e.UntilYield(ctx)
	defer stop()
	verdict, err := phase.gate.Wait(waiting, e.Session, e.changes)
	e.changes = gate.Changes{}
	// A check that was cut short must not pass for one that failed.
	if session.HasYielded(waiting) && (err != nil || isBad(verdict)) {
		err = session.ErrYielded
	}
	if err != nil {
		return e.Follower.Snapshot(), err
	}
	e.noteJudged(verdict)
	e.noteCanary(ctx, verdict)
	return combined(earlier, verdict), nil
}

// combined adds to a verdict what the earlier one said.
func combined(earlier, verdict *rollout.Result) *rollout.Result {
	for _, problem := range earlier.Problems {
		isSame := func(other health.Problem) bool {
			return other.Object == problem.Object && other.Message == problem.Message
		}
		if !slices.ContainsFunc(verdict.Problems, isSame) {
			verdict.Problems = append(verdict.Problems, problem)
		}
	}
	// A change is healthy only if every gate saw it so.
	if earlier.Verdict == rollout.Unknown && verdict.Verdict == rollout.Healthy {
		verdict.Verdict = rollout.Unknown
	}
	return verdict
}

// verdictOnError returns the verdict on a phase whose step ended in an error.
func (e *Executor) verdictOnError(ctx context.Context, earlier *rollout.Result, step step, err error) (*rollout.Result, error) {
	if !e.WroteObjects() && e.draft == nil {
		return nil, err
	}
	// The step gave up because a workload had failed. The gate reports that with its evidence, unless it has recovered.
	if errors.Is(err, errRolloutFailed) {
		verdict, gateErr := e.awaitGate(ctx, phase{gate: gate.Healthy{}}, earlier)
		if gateErr != nil || verdict.Verdict != rollout.Healthy {
			return verdict, gateErr
		}
	}
	verdict := e.Follower.Snapshot()
	isStopped := errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, session.ErrYielded)
	if !step.cleansUp && !isStopped && !errors.Is(err, kube.ErrUnreachable) {
		FailWith(e.Session, verdict, err)
	}
	return verdict, err
}
