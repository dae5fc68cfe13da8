package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/k8s/eviction"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// execute runs the job as its submitter, and returns how it ended.
func (a *attempt) execute(ctx, storing context.Context, in input, events *recorder) (o outcome) {
	defer func() {
		if value := recover(); value != nil {
			a.logOf(a.status.Job).Error("a job panicked", "panic", fmt.Sprint(value), "stack", string(debug.Stack()))
			o = rolloutOutcome(nil, errors.New("the agent failed on this job; its log has the details"))
		}
	}()
	cluster, err := a.asSubmitter(in)
	if err != nil {
		return rolloutOutcome(nil, err)
	}
	ctx = a.notingLockWaits(ctx, storing)
	if in.Spec == nil {
		result, err := a.runTask(ctx, cluster, in, events)
		return rolloutOutcome(result, explainTo(in.Identity, err))
	}
	request, err := a.request(ctx, storing, cluster, in)
	if err != nil {
		return rolloutOutcome(nil, explainTo(in.Identity, err))
	}
	switch request := request.(type) {
	case op.Change:
		result, err := request.Run(ctx, cluster, events.add)
		return rolloutOutcome(result, explainTo(in.Identity, err))
	case op.CordonChange:
		result, err := request.Run(ctx, cluster, events.add)
		return outcomeOf(result, cmp.Or(result, &op.CordonReport{}).Verdict, explainTo(in.Identity, err))
	case op.Drain:
		log := eviction.Log{Earlier: a.evictions, Add: func(pods []eviction.Pod) error {
			_, err := a.claim.write(storing, kindEvictions, pods)
			return err
		}}
		result, err := request.Run(eviction.WithLog(ctx, log), cluster, events.add)
		return outcomeOf(result, cmp.Or(result, &drain.Result{}).Verdict, explainTo(in.Identity, err))
	}
	return rolloutOutcome(nil, fmt.Errorf("%w: this agent does not know jobs of type %s", ErrRefused, a.status.Job.Type))
}

func (a *attempt) asSubmitter(in input) (*kube.Cluster, error) {
	if a.options.Local {
		return a.cluster.InNamespace(a.status.Job.Namespace), nil
	}
	cluster, err := in.Identity.Impersonate(a.cluster)
	if err != nil {
		return nil, err
	}
	return cluster.InNamespace(a.status.Job.Namespace), nil
}

// removeCanary removes the copies that an earlier attempt has left. It comes before the checks of whether the job may run
// again, since a job that was cancelled meanwhile, or cut off too often, must not leave its pods taking traffic.
func (a *attempt) removeCanary(storing context.Context) {
	if a.notes.Canary == nil {
		return
	}
	in, err := a.readInput(storing)
	var cluster *kube.Cluster
	if err == nil {
		cluster, err = a.asSubmitter(in)
	}
	if err != nil {
		a.logOf(a.status.Job).Warn("cannot remove the job's canary", "error", err)
		return
	}
	op.RemoveCanary(storing, cluster, notesStore{a, storing}.Load(), func(event rollout.Event) {
		a.logOf(a.status.Job).Info("removing the job's canary", "event", event.String())
	})
}

func (a *attempt) runTask(ctx context.Context, cluster *kube.Cluster, in input, events *recorder) (*rollout.Result, error) {
	job := a.status.Job
	runner := a.options.Runners[job.Type]
	if runner == nil {
		return nil, fmt.Errorf("%w: this agent is not set up for jobs of type %s", ErrRefused, job.Type)
	}
	return runner(ctx, cluster, in.Payload, job.Accepted, events.add)
}

func (a *attempt) request(ctx, storing context.Context, cluster *kube.Cluster, in input) (op.Request, error) {
	spec := *in.Spec
	// The agent is shared, so a job may lower its concurrency but not raise it.
	spec.Concurrency = min(spec.Concurrency, release.DefaultConcurrency)
	objects, err := spec.objects()
	if err != nil {
		return nil, err
	}
	with := resolved{objects: objects, object: in.Object, accepted: a.status.Job.Accepted, checkpoints: notesStore{a, storing}}
	if spec.Chart != nil {
		with.chart, err = a.renderers.Open(ctx, a.status.Owner, confined.Packed(*spec.Chart))
		if err != nil {
			return nil, err
		}
	}
	if spec.Rerun && !spec.DryRun {
		spec.Rerun, err = a.stillToRerun(ctx, storing, cluster, spec.Release)
		if err != nil {
			return nil, err
		}
	}
	return spec.request(with), a.noteReplicas(ctx, storing, cluster, in.Object)
}

// notesStore keeps a request's checkpoint in the job's notes. A write that fails loses the job's claim, which ends the
// attempt, as op.CheckpointStore requires.
type notesStore struct {
	attempt *attempt
	storing context.Context
}

func (s notesStore) Load() op.Checkpoint {
	n := s.attempt.notes
	return op.Checkpoint{Edit: n.Edit, Failure: n.Failure, Canary: n.Canary, Approval: n.Approval}
}

func (s notesStore) Save(checkpoint op.Checkpoint) error {
	n := &s.attempt.notes
	n.Edit, n.Failure, n.Canary, n.Approval = checkpoint.Edit, checkpoint.Failure, checkpoint.Canary, checkpoint.Approval
	_, err := s.attempt.claim.write(s.storing, kindNotes, s.attempt.notes)
	return err
}
