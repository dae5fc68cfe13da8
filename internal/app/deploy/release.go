package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

type noView struct{}

func (noView) Show(rollout.Event) {}
func (noView) Finish(Outcome)     {}

// releaseRun is the run of one step on one cluster.
type releaseRun struct {
	*clusterRun
	step    *step
	outcome Outcome
	view    View
	// warnings are the deploy's own, beside those of the engine.
	warnings []string
}

func (r *clusterRun) run(ctx context.Context, s *step, target Target) Outcome {
	began := time.Now()
	own := &releaseRun{clusterRun: r, step: s, outcome: Outcome{Target: target}, view: noView{}}
	if r.Start != nil {
		own.view = r.Start(target)
	}
	own.outcome.Err = own.deploy(ctx)
	if result := own.outcome.Result; result != nil {
		result.Warnings = append(result.Warnings, own.warnings...)
	}
	own.outcome.Took = time.Since(began)
	own.view.Finish(own.outcome)
	return own.outcome
}

func (r *releaseRun) warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	r.warnings = append(r.warnings, message)
	r.view.Show(rollout.Event{Type: rollout.EventWarning, Message: message})
}

func (r *releaseRun) deploy(ctx context.Context) error {
	request := r.request()
	before, err := r.readStored(ctx, request.Timeout)
	if err != nil {
		return err
	}
	if (engine.Standing{State: before.state}).IsSuspended() {
		reason := r.describeSuspension(before.state.Suspension)
		if r.Mode != Diff {
			r.outcome.Skipped, r.outcome.Suspended = reason, true
			return nil
		}
		r.warnf("deploy would skip this release, since %s", reason)
	}
	r.warnOfOtherEnvironment(before.state)
	cluster := r.cluster.InNamespace(r.outcome.Namespace)
	if r.Mode == Diff {
		diff := op.Diff{
			Input: request.Input, Release: request.Release, Timeout: request.Timeout,
			ReleaseOptions: request.ReleaseOptions, Expected: request.Expected, Canary: request.Canary,
		}
		planned, err := diff.Run(ctx, cluster, r.view.Show)
		if err != nil {
			return err
		}
		r.outcome.Result, r.outcome.Changes = &planned.Result, planned.Changes
		return r.writers.note(r.outcome)
	}
	r.outcome.Result, err = request.Run(ctx, cluster, r.view.Show)
	// The suspension came while the run waited for the lock.
	if late, isSuspended := errors.AsType[engine.SuspendedError](err); isSuspended {
		r.outcome.Skipped, r.outcome.Suspended = r.describeSuspension(late.Suspension), true
		return nil
	}
	if err != nil || !r.outcome.Succeeded() {
		return err
	}
	if err := r.writers.note(r.outcome); err != nil || r.Mode != Write {
		return err
	}
	// The release is deployed whether or not this is stored, and a failure here must not stop those that need it.
	if err := r.remember(ctx, before); err != nil {
		r.warnf("the release is deployed, but promotion will not know until the next deploy: %v", err)
	}
	return nil
}

func (r *releaseRun) request() op.Apply {
	request := r.step.Apply(r.step.input)
	request.Timeout = cmp.Or(r.Timeout, request.Timeout)
	request.Message = cmp.Or(r.Message, request.Message)
	request.Commit, request.Forced, request.UnlessSuspended = r.Commit, r.Forced, true
	if r.Mode != Write {
		request.DryRun, request.Expected = true, r.expected()
	}
	return request
}

// expected returns what the releases that this one needs, directly or not, would have written before it starts.
func (r *releaseRun) expected() (ids []manifest.ID) {
	seen := map[int]bool{}
	for queue := slices.Clone(r.step.needs); len(queue) > 0; queue = queue[1:] {
		need := queue[0]
		if seen[need] {
			continue
		}
		seen[need] = true
		queue = append(queue, r.steps[need].needs...)
		ids = append(ids, r.outcomes[need].Written()...)
		if r.steps[need].CreateNamespace {
			ids = append(ids, plan.NamespaceID(r.outcomes[need].Namespace))
		}
	}
	return ids
}

func (r *releaseRun) describeSuspension(suspension *syncstate.Suspension) string {
	text := "it is suspended"
	if suspension.By != "" {
		text += " by " + suspension.By
	}
	if suspension.Reason != "" {
		text += " (" + suspension.Reason + ")"
	}
	text += fmt.Sprintf("; to go on, run: landfall resume %s -n %s", r.outcome.Release, r.outcome.Namespace)
	if r.outcome.Context != "" {
		text += " --context " + r.outcome.Context
	}
	return text
}

// warnOfOtherEnvironment says if two environments write the same release, which is most likely a mistake.
func (r *releaseRun) warnOfOtherEnvironment(state syncstate.State) {
	if state.Environment != "" && r.environment.Name != "" && state.Environment != r.environment.Name {
		const format = "this release was last deployed here for environment %s; two environments on one cluster need different namespaces"
		r.warnf(format, state.Environment)
	}
}
