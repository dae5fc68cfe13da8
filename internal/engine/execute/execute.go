// Package execute carries out a plan, or previews it. It does not know which operation the plan is for.
package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/prune"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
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
	// plan has no phases. They are turned into tasks, so that an object can leave memory once its task lets it go.
	plan    plan.Plan
	phases  []phase
	prunes  []plan.Prune
	disowns bool
	history *record.History
	planner LatePlanner

	tasks  write.Tasks
	writer write.Writer
	pruner *prune.Pruner
	// hooks holds those of every phase, and hookRuns how far they have come.
	hooks    []*hook
	hookRuns []record.HookRun
	// copies are those of the plan's canary, once it has been started. canary is what its steps came to.
	copies *canary.Copies
	canary *rollout.Canary
	// current is the index of the phase that is running.
	current int
	// followed holds the workloads that the follower was given, for a gate that judges them again.
	followed []rollout.Target
	// changes are those since the last gate, for the next.
	changes gate.Changes
	// judged holds what the gates have said of each object.
	judged map[manifest.ID]rollout.ObjectResult
	// problems fail the run, whatever the gates say.
	problems []health.Problem

	// draft is this run's revision, once that has been saved. intentSaved is set while its stored form lists every task.
	draft       *record.Revision
	intentSaved bool
	// latest and kept are for the [Outcome].
	latest *record.Revision
	kept   []record.Head

	// failure is the evidence to store with a revision that failed.
	failure []health.Problem
	// user asks the server who the caller is, once.
	user func() string
	// deletions are those of the steps, and effects what a diff has found of the tasks and the prunes.
	deletions []plan.Deletion
	effects   []Effect
	// checked is told the result of each dry run that succeeded.
	checked func(*write.Task, *plan.Live)
}

// New returns an executor for a plan that was made from the history.
func New(s *session.Session, p plan.Plan, history *record.History, planner LatePlanner) *Executor {
	e := &Executor{Session: s, plan: p, history: history, planner: planner, judged: map[manifest.ID]rollout.ObjectResult{}}
	for _, planned := range p.Phases {
		e.phases = append(e.phases, e.newPhase(planned))
	}
	if p.CanarySkipped != "" {
		e.canary = &rollout.Canary{Skipped: p.CanarySkipped}
	}
	e.prunes = p.Prunes()
	e.hookRuns = slices.Clone(p.HookRuns)
	e.user = func() string { return "" }
	e.plan.Phases = nil
	e.pruner = prune.New(s, history, &e.tasks, p.Leftovers)
	e.writer = write.Writer{Session: s, WhyKeep: e.pruner.WhyKeep}
	e.checked = func(*write.Task, *plan.Live) {}
	return e
}

// Outcome is how a run ended.
type Outcome struct {
	// Result is nil if an error stopped the run before it changed anything.
	Result *rollout.Result
	// Good is set if the run ended with a good revision on record.
	Good bool
	// RollbackOwed is set if the run failed, and its plan asks for a rollback then.
	RollbackOwed *record.Checkpoint
	// Latest is the release's latest revision, and Heads are those that it keeps. They are nil unless the verdict was stored.
	Latest *record.Revision
	Heads  []record.Head
}

// Run carries out the phases until one does not pass. It then prunes if all passed, and records the revision.
func (e *Executor) Run(ctx context.Context) (Outcome, error) {
	ctx, stop := e.UntilLockLost(ctx)
	defer stop()
	e.lookUpUser(ctx)
	verdict, err := e.runPhases(ctx)
	e.copies.Remove(ctx)
	if verdict != nil && isBad(verdict) && !isCutOff(ctx, err) {
		e.runFailureHooks(ctx)
	}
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
