// Package execute carries out a plan, or previews it. It does not know which operation the plan is for.
package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/prune"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// LatePlanner plans the objects that could not be planned at the start: those whose kinds appear only during the run,
// and those that a prune finds it has to put back.
type LatePlanner interface {
	PlanLate(ctx context.Context, objects []plan.Object) (plan.Batch, error)
}

// Executor holds the progress of one plan. Call one of Run, DryRun and Diff, once.
type Executor struct {
	*session.Session
	plan    plan.Plan
	history *record.History
	planner LatePlanner

	tasks  write.Tasks
	writer write.Writer
	pruner *prune.Pruner
	// waiting are the tasks whose steps have not started, in the plan's order.
	waiting []*write.Task
	// changes are those of the current phase, for its gate.
	changes gate.Changes
	// judged holds what the gates have said of each object, and tolerated the problems that they passed in spite of.
	judged    map[manifest.ID]rollout.ObjectResult
	tolerated []health.Problem
	// problems fail the run, whatever the gates say.
	problems []health.Problem

	// draft is this run's revision, once that has been saved. intentSaved is set while its stored form lists every task.
	draft       *record.Revision
	intentSaved bool

	// checked is told the result of each dry run that succeeded.
	checked func(*write.Task, *plan.Live)
}

// New returns an executor for a plan that was made from the history.
func New(s *session.Session, p plan.Plan, history *record.History, planner LatePlanner) *Executor {
	e := &Executor{Session: s, plan: p, history: history, planner: planner, judged: map[manifest.ID]rollout.ObjectResult{}}
	e.waiting = e.tasks.Add(p.Writes())
	e.pruner = prune.New(s, history, &e.tasks, p.Leftovers)
	e.writer = write.Writer{Session: s, WhyKeep: e.pruner.WhyKeep}
	e.checked = func(*write.Task, *plan.Live) {}
	return e
}

// Outcome is how a run ended.
type Outcome struct {
	// Result is nil if an error stopped the run before it changed anything.
	Result *rollout.Result
	// RollbackOwed is set if the run failed, and its plan asks for a rollback then.
	RollbackOwed *record.Checkpoint
}

// Run carries out the phases until one does not pass. It then prunes if all passed, and records the revision.
func (e *Executor) Run(ctx context.Context) (Outcome, error) {
	ctx, stop := e.UntilLockLost(ctx)
	defer stop()
	verdict, err := e.runPhases(ctx)
	if err != nil && errors.Is(context.Cause(ctx), lease.ErrLost) {
		err = context.Cause(ctx)
	}
	switch {
	case verdict == nil:
		return Outcome{}, err
	case e.plan.Revision == nil:
		return Outcome{Result: e.result(verdict)}, err
	}
	return e.finish(ctx, verdict, err)
}

// runPhases returns the verdict of the last phase that ran. It is nil if an error came before any change.
func (e *Executor) runPhases(ctx context.Context) (verdict *rollout.Result, err error) {
	timed, cancel := e.UntilTimeout(ctx)
	defer cancel()
	if err := e.checkAll(timed, e.plan.Errors); err != nil {
		return nil, err
	}
	for _, phase := range e.plan.Phases {
		e.changes = gate.Changes{}
		for _, step := range phase.Steps {
			if err := e.runStep(timed, step); err != nil {
				return e.verdictOnError(ctx, phase, step, err)
			}
		}
		verdict, err = e.awaitGate(ctx, phase)
		if err != nil || verdict.Verdict == rollout.Failed || verdict.Verdict == rollout.Timeout {
			break
		}
	}
	return verdict, err
}

func (e *Executor) runStep(ctx context.Context, step plan.Step) error {
	switch step := step.(type) {
	case plan.WriteObjects:
		tasks := e.waiting[:len(step)]
		e.waiting = e.waiting[len(step):]
		return e.writeObjects(ctx, tasks)
	case plan.DeleteObjects:
		return e.deleteObjects(ctx, step)
	case plan.Prune:
		if err := e.saveIntent(ctx); err != nil {
			return err
		}
		return e.prune(ctx, step)
	case plan.Forget:
		return e.forget(ctx, step)
	}
	return fmt.Errorf("the executor does not know the step %T", step)
}

// awaitGate returns the verdict Unknown with any error.
func (e *Executor) awaitGate(ctx context.Context, phase plan.Phase) (*rollout.Result, error) {
	verdict, err := phase.Gate.Wait(ctx, e.Session, e.changes)
	if err != nil {
		return e.Follower.Snapshot(), err
	}
	for _, object := range verdict.Objects {
		e.judged[object.ID] = object
	}
	verdict.Problems = append(verdict.Problems, e.tolerated...)
	e.tolerated = slices.Clone(verdict.Problems)
	return verdict, nil
}

// verdictOnError returns the verdict on a phase whose step ended in an error.
func (e *Executor) verdictOnError(ctx context.Context, phase plan.Phase, step plan.Step, err error) (*rollout.Result, error) {
	if !e.WroteObjects() && e.draft == nil {
		return nil, err
	}
	// The step gave up because a workload had failed. The gate reports that with its evidence, unless it has recovered.
	if errors.Is(err, errRolloutFailed) {
		verdict, gateErr := e.awaitGate(ctx, phase)
		if gateErr != nil || verdict.Verdict != rollout.Healthy {
			return verdict, gateErr
		}
	}
	verdict := e.Follower.Snapshot()
	switch step.(type) {
	case plan.Prune, plan.Forget:
		// An error while cleaning up says nothing of whether the change arrived, so the verdict stays Unknown.
	default:
		if !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, kube.ErrUnreachable) {
			Blame(e.Session, verdict, err)
		}
	}
	return verdict, err
}
