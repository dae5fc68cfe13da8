package plan

import (
	"slices"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Make plans an apply, or a rollback if the input has a target. It may return [NeedsContent].
func Make(in Input) (Plan, error) {
	p := newPlanner(in)
	if p.isRollback() {
		p.announceTarget()
	}
	batch, err := p.planWrites(p.withoutSharedCRDs(in.Bundle))
	if err != nil {
		return Plan{}, err
	}
	var (
		canary   *canaryPlan
		skipped  string
		refusals manifest.Errors
	)
	if in.Canary != nil {
		canary, skipped, refusals = p.planCanary(batch.Writes)
	}
	plan := Plan{
		Phases:         p.phases(batch.Writes, canary),
		CanarySkipped:  skipped,
		HookRuns:       slices.Concat(p.unfinishedRuns(), p.resumedRuns()),
		Content:        p.content(),
		LacksNamespace: in.LacksNamespace,
		Expected:       in.Options.Expected,
		Preflight:      !in.Options.SkipPreflight || in.Options.DryRun,
		Notices:        p.notices,
		Errors:         slices.Concat(batch.Errors, refusals),
	}
	if canary != nil {
		plan.Canary = canary.Canary
	}
	if !p.isRollback() {
		plan.OnFailure = p.hooksAt(record.OnFailure)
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
		plan.Revision.Description = record.RollbackDescription(in.Target.Revision.Number)
		plan.Revision.ErrorInterrupts = !p.isAutomaticRollback()
	}
	if p.isAutomaticRollback() {
		plan.BestEffort = true
		plan.BadConfigSince = p.checkpoint.Began
	}
	return plan, nil
}

// phases lists the phases of an apply or a rollback, in order. Without hooks, waves and a canary there is only one.
func (p *planner) phases(writes []Write, canary *canaryPlan) []Phase {
	pre, post := p.eventsAround()
	var before, sync, after Hooks
	if !p.isRollback() {
		before, sync, after = p.hooksAt(record.Before), p.hooksAt(record.Sync), p.hooksAt(record.After)
	}
	first := Phase{Steps: p.awaitEarlierHooks(p.resumedRuns()), Hooks: p.hooksAt(pre)}
	second := Phase{Hooks: before}
	rest := writes
	if len(first.Hooks.Writes) > 0 || len(before.Writes) > 0 || len(wavesOf(writes, sync)) > 1 || canary != nil {
		rest = first.take(rest, isFoundation)
	}
	var trial, last []Phase
	if canary != nil {
		rest = second.take(rest, func(w *Write) bool { return canary.goesAhead(w, before) })
		second.Steps = append(second.Steps, StartCanary{})
		second.Hooks = readingCopies(before)
		var earlyHooks Hooks
		earlyHooks, sync = canary.splitSyncHooks(sync)
		if early := filter.Keep(rest, func(w Write) bool { return canary.early[w.ID] }); len(early)+len(earlyHooks.Writes) > 0 {
			rest = filter.Keep(rest, func(w Write) bool { return !canary.early[w.ID] })
			trial = p.waves(early, readingCopies(earlyHooks))
		}
		trial = append(trial, Phase{Gate: canary.Canary})
		last = []Phase{{Steps: []Step{RemoveCanary{}}}}
	} else if len(before.Writes) > 0 {
		rest = second.take(rest, before.isConfiguration)
	}
	waves := p.waves(rest, sync)
	if p.isRollback() {
		lastWave := &waves[len(waves)-1]
		lastWave.Steps = append(lastWave.Steps, p.rollbackDeletions(writes)...)
	}
	last = append(last, Phase{Hooks: p.hooksAt(post)}, Phase{Hooks: after})
	// The checks were written for the change that failed, and its rollback must not be kept waiting.
	if p.Options.Policy.Bakes() && !p.isAutomaticRollback() {
		last = append(last, Phase{Gate: gate.Bake{}})
	}
	return numbered(slices.Concat([]Phase{first, second}, trial, waves, last))
}

// take gives the phase a step with the writes that match, and returns the others.
func (phase *Phase) take(writes []Write, matches func(*Write) bool) (rest []Write) {
	var taken WriteObjects
	for i := range writes {
		if matches(&writes[i]) {
			taken = append(taken, writes[i])
		} else {
			rest = append(rest, writes[i])
		}
	}
	if len(taken) > 0 {
		phase.Steps = append(phase.Steps, taken)
	}
	return rest
}

// numbered drops the phases that do nothing, and tells each write which phase has it.
func numbered(phases []Phase) []Phase {
	phases = slices.DeleteFunc(phases, func(phase Phase) bool { return len(phase.Steps)+len(phase.Hooks.Writes) == 0 && phase.Gate == nil })
	for number, phase := range phases {
		for _, step := range phase.Steps {
			writes, _ := step.(WriteObjects)
			for i := range writes {
				writes[i].Phase = number
			}
		}
		for i := range phase.Hooks.Writes {
			phase.Hooks.Writes[i].Phase = number
		}
	}
	return phases
}

// rollbackDeletions are the steps that follow the writes of a rollback.
func (p *planner) rollbackDeletions(writes []Write) (steps []Step) {
	if jobs := p.laterJobs(writes); len(jobs) > 0 {
		steps = append(steps, jobs)
	}
	// What a failed revision created goes before the verdict. No good revision needs it, and it may hold the quota
	// that the restored pods are waiting for.
	if p.isAutomaticRollback() {
		steps = append(steps, Prune{Action: rollout.Pruned, BeforeVerdict: true})
	}
	return steps
}

// Delete plans the deletion of a release. The input has no bundle, so all that the release tracks is a leftover.
func Delete(in Input) Plan {
	p := newPlanner(in)
	prune := Prune{Action: rollout.Deleted, Foreground: !in.Options.Policy.NoWait, OwnNamespace: true}
	forget := Forget{Remains: Revision{Description: record.DeleteDescription, Limit: in.Options.History}}
	// The record stays until the objects are gone, so that a deletion that is cut off can be run again.
	resumed := unlessFailed(filter.Keep(in.History.Latest.HookRuns, record.HookRun.IsOfDeletion))
	phases := []Phase{{Steps: []Step{Disown{}}}}
	if !in.Options.KeepObjects {
		phases = []Phase{
			{Steps: p.awaitEarlierHooks(resumed), Hooks: p.dueHooks(record.PreDelete)},
			{Steps: []Step{prune}, Gate: gate.Gone{}},
			{Hooks: p.dueHooks(record.PostDelete)},
		}
	}
	// An object is deleted with the release even if a hook has its name.
	p.Hooks = nil
	return Plan{
		Leftovers: p.leftovers(),
		Phases:    numbered(append(phases, Phase{Steps: []Step{forget}, Gate: gate.Gone{}})),
		HookRuns:  resumed,
		Content:   Content{Origin: record.Origin{Message: in.Options.Message}},
	}
}

// Test plans a run of the input's test hooks. It changes no record.
func Test(in Input) Plan {
	return Plan{Phases: []Phase{{Hooks: newPlanner(in).dueHooks(record.Test)}}, Content: Content{Origin: in.History.Latest.Origin}}
}
