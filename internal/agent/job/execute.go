package job

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// execute hands the job to the library, as its submitter.
func (a *attempt) execute(ctx, storing context.Context, in input, events *recorder) (o outcome) {
	defer func() {
		if fault := recover(); fault != nil {
			a.logOf(a.status.Job).Error("a job panicked", "panic", fmt.Sprint(fault), "stack", string(debug.Stack()))
			o = rolloutOutcome(nil, fmt.Errorf("the agent failed on this job; its log has the details"))
		}
	}()
	cluster := a.cluster
	if !a.options.Local {
		var err error
		if cluster, err = in.Identity.Impersonate(cluster); err != nil {
			return rolloutOutcome(nil, err)
		}
	}
	cluster = cluster.InNamespace(a.status.Job.Namespace)
	if a.status.Job.Type == Drain {
		result, err := drainNodes(ctx, cluster, *in.Spec, events.add)
		return outcomeOf(result, cmp.Or(result, &drain.Result{}).Verdict, explainTo(in.Identity, err))
	}
	result, err := a.change(ctx, storing, cluster, in, events)
	return rolloutOutcome(result, explainTo(in.Identity, err))
}

func (a *attempt) change(ctx, storing context.Context, cluster *kube.Cluster, in input, events *recorder) (*rollout.Result, error) {
	job := a.status.Job
	if in.Spec == nil {
		if runner := a.options.Runners[job.Type]; runner != nil {
			return runner(ctx, cluster, in.Payload, job.Accepted, events.add)
		}
		return nil, fmt.Errorf("%w: this agent is not set up for jobs of type %s", ErrRefused, job.Type)
	}
	spec := *in.Spec
	policy, err := spec.policy()
	if err != nil {
		return nil, err
	}
	options := rollout.Options{Policy: policy, RollbackOnFailure: spec.RollbackOnFailure, DryRun: spec.DryRun, Progress: a.notingRollback(storing, events)}
	if spec.Target == "" {
		return a.changeRelease(ctx, cluster, spec, options)
	}
	if spec.RollbackOnFailure {
		ctx = a.rememberingEdit(ctx, storing)
	}
	switch spec.Type {
	case SetImage:
		images := make([]rollout.Image, len(spec.Images))
		for i, image := range spec.Images {
			images[i] = rollout.Image(image)
		}
		return rollout.SetImage(ctx, cluster, in.Object, images, options)
	case Restart:
		return rollout.Restart(ctx, cluster, in.Object, job.Accepted, options)
	case Scale:
		return rollout.Scale(ctx, cluster, in.Object, *spec.Replicas, options)
	case Rollback:
		return rollout.Undo(ctx, cluster, in.Object, spec.Revision, options)
	}
	return nil, fmt.Errorf("%w: this agent does not know jobs of type %s", ErrRefused, job.Type)
}

func (a *attempt) changeRelease(ctx context.Context, cluster *kube.Cluster, spec Spec, common rollout.Options) (*rollout.Result, error) {
	options := release.Options{
		Name: spec.Release, Policy: common.Policy, RollbackOnFailure: common.RollbackOnFailure, DryRun: common.DryRun, Progress: common.Progress,
		SkipPreflight: spec.Preflight != nil && !*spec.Preflight, Recreate: spec.Recreate, Adopt: spec.Adopt, DeleteData: spec.DeleteData,
		RestartOnConfigChange: spec.RestartOnConfigChange, Concurrency: min(spec.Concurrency, release.DefaultConcurrency), History: spec.History,
		RevertEdits: spec.RevertEdits,
	}
	if failure := a.notes.Failure; failure != nil {
		if result, err := finishRollback(ctx, cluster, *failure, options); result != nil {
			return result, err
		}
	}
	if spec.Type == Rollback {
		return release.Rollback(ctx, cluster, spec.Revision, options)
	}
	objects, err := spec.objects()
	if err != nil {
		return nil, err
	}
	return release.Apply(ctx, cluster, objects, options)
}

func drainNodes(ctx context.Context, cluster *kube.Cluster, spec Spec, progress func(rollout.Event)) (*drain.Result, error) {
	policy, err := spec.policy()
	if err != nil {
		return nil, err
	}
	return drain.Nodes(ctx, cluster, spec.Nodes, drain.Options{
		Reason: spec.Reason, DryRun: spec.DryRun, Surge: spec.Surge, PodSelector: spec.PodSelector, Spare: spec.Spare, Force: spec.Force,
		DeleteEmptyDirData: spec.DeleteEmptyDirData, GracePeriodSeconds: spec.GracePeriod, Timeout: policy.Timeout, Progress: progress,
	})
}
