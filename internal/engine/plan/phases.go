package plan

import (
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/rollout"
)

// Make plans an apply, or a rollback if the input has a target. It may return [NeedsContent].
func Make(in Input) (Plan, error) {
	p := newPlanner(in)
	if p.isRollback() {
		p.announceTarget()
	}
	batch, err := p.planWrites(in.Bundle)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Phases:    p.applyPhases(batch.Writes),
		Preflight: !in.Options.SkipPreflight || in.Options.DryRun,
		Notices:   batch.Notices,
		Errors:    batch.Errors,
	}
	if in.Owner.Name == "" {
		return plan, nil
	}
	plan.Leftovers = p.leftovers()
	plan.Prune = &Prune{Action: rollout.Pruned}
	plan.Revision = &Revision{
		Description:       record.ApplyDescription,
		Limit:             in.Options.History,
		RemembersJobs:     true,
		SupersedesJobs:    !p.isRollback(),
		RollbackOnFailure: in.Options.RollbackOnFailure && !p.isAutomaticRollback(),
		Checkpoint:        p.checkpoint,
	}
	if p.isRollback() {
		plan.Phases = p.rollbackPhases(batch.Writes)
		plan.Revision.Description = record.RollbackDescription(in.Target.Revision.Number)
		plan.Revision.ErrorInterrupts = !p.isAutomaticRollback()
	}
	if p.isAutomaticRollback() {
		plan.BestEffort = true
		plan.BadConfigSince = p.checkpoint.Began
	}
	return plan, nil
}

// applyPhases lists the phases of an apply, in order.
func (p *planner) applyPhases(writes []Write) []Phase {
	return []Phase{
		{Steps: []Step{WriteObjects(writes)}, Gate: gate.Healthy{}},
	}
}

// rollbackPhases lists the phases of a rollback, in order.
func (p *planner) rollbackPhases(writes []Write) []Phase {
	steps := []Step{WriteObjects(writes)}
	if jobs := p.laterJobs(writes); len(jobs) > 0 {
		steps = append(steps, jobs)
	}
	// What a failed revision created goes before the verdict. No good revision needs it, and it may hold the quota
	// that the restored pods are waiting for.
	if p.isAutomaticRollback() {
		steps = append(steps, Prune{Action: rollout.Pruned, BeforeVerdict: true})
	}
	return []Phase{{Steps: steps, Gate: gate.Healthy{ReplaceStuckPods: true}}}
}

// Delete plans the deletion of a release. The input has no bundle, so all that the release tracks is a leftover.
func Delete(in Input) Plan {
	prune := Prune{Action: rollout.Deleted, Foreground: !in.Options.Policy.NoWait, OwnNamespace: true}
	forget := Forget{Remains: Revision{Description: record.DeleteDescription, Limit: in.Options.History}}
	return Plan{
		Leftovers: newPlanner(in).leftovers(),
		// The record stays as it is until the objects are gone, so that a deletion that is cut off can be run again.
		Phases: []Phase{
			{Steps: []Step{prune}, Gate: gate.Gone{}},
			{Steps: []Step{forget}, Gate: gate.Gone{}},
		},
	}
}
