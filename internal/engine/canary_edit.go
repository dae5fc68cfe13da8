package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Edit is one of package rollout's edits, with all but its options given.
type Edit func(context.Context, rollout.Options) (*rollout.Result, error)

// EditAfterCanary tries an edit of a Deployment on a canary, and makes it only if that passes. The options have no Name.
func EditAfterCanary(
	ctx context.Context, cluster *kube.Cluster, id manifest.ID, change Edit, options plan.Options,
) (*rollout.Result, error) {
	if id.GroupKind() != kinds.Deployment {
		return nil, fmt.Errorf("%w: %s cannot have a canary; only a Deployment can", kube.ErrInvalid, id.Short())
	}
	id.Namespace = cmp.Or(id.Namespace, cluster.Namespace())
	undoes := options.RollbackOnFailure
	options.RollbackOnFailure = false // That is for a release here, and the edit rolls itself back.
	r, err := open(ctx, cluster.InNamespace(id.Namespace), options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	planned, err := r.planEditCanary(ctx, id, change, options.Policy)
	if err != nil {
		return nil, err
	}
	outcome, progress := &rollout.Canary{}, r.Follower.Report
	var copies *canary.Copies
	switch {
	case planned == nil:
		outcome.Skipped = "this run changes no pod that is running"
		r.Infof(manifest.ID{}, "skipping the canary: %s", outcome.Skipped)
	case options.DryRun:
		r.Report(planned.Describe()...)
	default:
		var verdict *rollout.Result
		copies, err = planned.Start(ctx, r.Session)
		if err == nil {
			verdict, err = planned.Wait(ctx, r.Session, gate.Changes{})
		}
		if err != nil || verdict.Verdict != rollout.Healthy {
			copies.Remove(ctx)
			return r.unmadeEdit(id, verdict), r.RedactError(err)
		}
		r.Enter(timeline.Rollout)
		outcome, progress = verdict.Canary, r.removingAtVerdict(ctx, id, copies)
	}
	policy := options.Policy
	policy.Checks = canary.WithoutComparisons(policy.Checks)
	result, err := change(ctx, rollout.Options{Policy: policy, RollbackOnFailure: undoes, DryRun: options.DryRun, Progress: progress})
	copies.Remove(ctx)
	if result != nil {
		result.Canary, result.Warnings = outcome, r.Warnings()
	}
	return result, err
}

// planEditCanary returns nil if the edit would replace no pod.
func (r *run) planEditCanary(ctx context.Context, id manifest.ID, change Edit, policy rollout.Policy) (*canary.Canary, error) {
	var preview edit.Preview
	// A dry run must not be noted in the checkpoint as if it were the edit.
	previewing := edit.WithPreview(edit.WithCheckpoint(ctx, nil), &preview)
	if _, err := change(previewing, rollout.Options{Policy: policy, DryRun: true}); err != nil || preview.Before == nil {
		return nil, err
	}
	var live, wanted appsv1.Deployment
	converter := runtime.DefaultUnstructuredConverter
	err := errors.Join(converter.FromUnstructured(preview.Before.Object, &live), converter.FromUnstructured(preview.After.Object, &wanted))
	if err != nil || !canarycopy.ReplacesPods(&live, &wanted) {
		return nil, err
	}
	ctx, cancel := r.UntilTimeout(ctx)
	defer cancel()
	surroundings, err := observe.Surroundings(ctx, r.Cluster, []*appsv1.Deployment{&wanted}, canarycopy.Surroundings{})
	if err != nil {
		return nil, err
	}
	if obstacle := surroundings.Obstacle(&live, &wanted); obstacle != nil {
		return nil, fmt.Errorf("%w: %s: %w", kube.ErrInvalid, id.Short(), obstacle)
	}
	options := r.in.Options
	planned := &canary.Canary{Percentages: options.Canary, Checks: policy.Checks, Objects: []manifest.ID{id}, Announce: options.AnnounceCanary}
	planned.ID = r.canaryID
	if err := planned.AddDeployment(id, preview.After, surroundings.Serves(&wanted)); err != nil {
		return nil, err
	}
	seesPods := check.Preflight(ctx, r.Cluster, nil, check.Change{Objects: planned.Objects, Bakes: true})
	return planned, errors.Join(seesPods, planned.CheckRights(ctx, r.Cluster))
}

// unmadeEdit completes the verdict of a canary that did not pass. It returns nil for nil.
func (r *run) unmadeEdit(id manifest.ID, verdict *rollout.Result) *rollout.Result {
	if verdict == nil {
		return nil
	}
	verdict.Warnings = r.Warnings()
	verdict.Objects = []rollout.ObjectResult{{
		ID: id, APIVersion: appsv1.SchemeGroupVersion.String(), Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
		Health: health.Unknown, Message: "not written",
	}}
	return verdict
}

// removingAtVerdict returns the progress function for the real edit. An edit is one call, so only its events tell when the
// Deployment is healthy, or is about to be rolled back.
func (r *run) removingAtVerdict(ctx context.Context, id manifest.ID, copies *canary.Copies) func(rollout.Event) {
	return func(event rollout.Event) {
		if event.Type == rollout.EventRollback {
			copies.Remove(ctx)
		}
		r.Report(event)
		copies.MakeRoom(ctx, event)
		if event.Type == rollout.EventHealth && event.Object == id && event.Health == health.Healthy {
			copies.Remove(ctx)
		}
	}
}
