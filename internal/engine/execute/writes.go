package execute

import (
	"context"
	"slices"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/inputerror"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// writeObjects takes a step's objects into the cluster, stage by stage.
func (e *Executor) writeObjects(ctx context.Context, tasks []*write.Task) error {
	for stage := range plan.StageCount {
		if err := e.prepareStage(ctx, stage, nil); err != nil {
			return err
		}
		if err := e.writeStage(ctx, filter.Keep(tasks, func(t *write.Task) bool { return t.Stage == stage })); err != nil {
			return err
		}
	}
	// Without dry runs, it is only known now which pods are replaced.
	if !e.plan.Preflight {
		return e.warnOfStalePods(ctx)
	}
	return nil
}

func (e *Executor) writeStage(ctx context.Context, tasks []*write.Task) error {
	due := filter.Keep(tasks, (*write.Task).IsPending)
	// Objects that need no writing are followed from their stage on, as if they had been written in it.
	unchanged := filter.Keep(tasks, func(t *write.Task) bool { return !t.IsPending() && t.Rejected == nil })
	if len(due) > 0 {
		if err := e.saveIntent(ctx); err != nil {
			return err
		}
	}
	if err := e.Follower.Watch(ctx, idsToFollow(slices.Concat(due, unchanged))...); err != nil {
		return err
	}
	for _, t := range unchanged {
		e.follow(t, t.Live)
	}
	err := session.Each(ctx, e.Session, due, func(ctx context.Context, t *write.Task) error {
		return e.explain(t, e.retry(ctx, t, func() error {
			written, err := e.writer.Put(ctx, t)
			if err == nil {
				e.follow(t, written)
			}
			return err
		}))
	})
	e.noteFollowed(tasks)
	e.changes.Applied = append(e.changes.Applied, idsToFollow(tasks)...)
	if err != nil {
		return err
	}
	return e.saveStartedJobs(ctx, due)
}

// noteFollowed keeps the workloads and Services that were written or found unchanged, for a gate that judges them again.
func (e *Executor) noteFollowed(tasks []*write.Task) {
	for _, t := range tasks {
		if (kinds.RollsOut(t.ID.GroupKind()) || t.Is(kinds.Service)) && !t.IsPending() && t.Rejected == nil {
			e.followed = append(e.followed, rollout.Target{ID: t.ID, APIVersion: t.APIVersion, UID: t.UID})
		}
	}
}

// idsToFollow leaves out the objects that were rejected, and the Jobs that ended in an earlier run.
func idsToFollow(tasks []*write.Task) []manifest.ID {
	var ids []manifest.ID
	for _, t := range tasks {
		if t.Job == "" && t.Rejected == nil {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// follow reports a task's action, and hands its object to the follower.
func (e *Executor) follow(t *write.Task, written *plan.Live) {
	if t.Job != "" {
		e.Report(rollout.Event{Type: rollout.EventAction, Object: t.ID, Action: t.Action})
		return
	}
	e.Follower.Add(rollout.Target{
		ID: t.ID, APIVersion: t.APIVersion, Action: t.Action,
		UID: written.UID, Generation: written.Generation, ResourceVersion: written.ResourceVersion,
	})
}

// explain turns the server's rejection of a task into input errors. A best-effort plan notes those, and goes on.
func (e *Executor) explain(t *write.Task, err error) error {
	var rejected manifest.Errors
	if err := inputerror.Collect(&rejected, t.Explain(err)); err != nil || len(rejected) == 0 {
		return err
	}
	if e.plan.BestEffort {
		t.Reject(rejected)
		return nil
	}
	return inputerror.Join(rejected)
}
