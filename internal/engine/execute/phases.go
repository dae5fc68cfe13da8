package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// phase is a planned phase whose steps are ready to run.
type phase struct {
	steps []step
	gate  gate.Gate
}

type step struct {
	run func(context.Context) error
	// cleansUp is set if the step's error says nothing of whether the change arrived.
	cleansUp bool
}

func (e *Executor) newPhase(planned plan.Phase) phase {
	p := phase{gate: planned.Gate}
	for _, plannedStep := range planned.Steps {
		p.steps = append(p.steps, e.newStep(plannedStep))
	}
	return p
}

func (e *Executor) newStep(planned plan.Step) step {
	switch planned := planned.(type) {
	case plan.WriteObjects:
		tasks := e.tasks.Add(planned)
		return step{run: func(ctx context.Context) error { return e.writeObjects(ctx, tasks) }}
	case plan.DeleteObjects:
		return step{run: func(ctx context.Context) error { return e.deleteObjects(ctx, planned) }}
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
	for _, phase := range e.phases {
		e.changes = gate.Changes{}
		for _, step := range phase.steps {
			if err := step.run(timed); err != nil {
				return e.verdictOnError(ctx, phase, verdict, step, err)
			}
		}
		verdict, err = e.awaitGate(ctx, phase, verdict)
		if err != nil || verdict.Verdict == rollout.Failed || verdict.Verdict == rollout.Timeout {
			break
		}
	}
	return verdict, err
}

// awaitGate returns the verdict on this phase and the earlier ones together. With an error, that is Unknown.
func (e *Executor) awaitGate(ctx context.Context, phase phase, earlier *rollout.Result) (*rollout.Result, error) {
	verdict, err := phase.gate.Wait(ctx, e.Session, e.changes)
	if err != nil {
		return e.Follower.Snapshot(), err
	}
	for _, object := range verdict.Objects {
		e.judged[object.ID] = object
	}
	if earlier != nil {
		verdict.Problems = slices.Concat(verdict.Problems, earlier.Problems)
		// A change is healthy only if every gate saw it so.
		if earlier.Verdict == rollout.Unknown && verdict.Verdict == rollout.Healthy {
			verdict.Verdict = rollout.Unknown
		}
	}
	return verdict, nil
}

// verdictOnError returns the verdict on a phase whose step ended in an error.
func (e *Executor) verdictOnError(
	ctx context.Context, phase phase, earlier *rollout.Result, step step, err error,
) (*rollout.Result, error) {
	if !e.WroteObjects() && e.draft == nil {
		return nil, err
	}
	// The step gave up because a workload had failed. The gate reports that with its evidence, unless it has recovered.
	if errors.Is(err, errRolloutFailed) {
		verdict, gateErr := e.awaitGate(ctx, phase, earlier)
		if gateErr != nil || verdict.Verdict != rollout.Healthy {
			return verdict, gateErr
		}
	}
	verdict := e.Follower.Snapshot()
	if !step.cleansUp && !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, kube.ErrUnreachable) {
		FailWith(e.Session, verdict, err)
	}
	return verdict, err
}
