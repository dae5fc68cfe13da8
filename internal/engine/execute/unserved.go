package execute

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/inputerror"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// unservedAt returns the tasks whose kinds were not served when the plan was made, and should be by a stage.
func (e *Executor) unservedAt(stage plan.Stage) []*write.Task {
	return filter.Keep(e.tasks.All, func(t *write.Task) bool { return t.Status == plan.Unserved && e.isCheckable(t, stage) })
}

// planNewlyServed waits for the kinds of unserved tasks, and then has them planned.
func (e *Executor) planNewlyServed(ctx context.Context, tasks []*write.Task) error {
	if len(tasks) == 0 {
		return nil
	}
	if err := e.awaitKinds(ctx, tasks); err != nil {
		return err
	}
	tasks = filter.Keep(tasks, func(t *write.Task) bool { return t.Resource != nil })
	objects := make([]plan.Object, len(tasks))
	for i, t := range tasks {
		var err error
		objects[i], err = bundle.WithCorrectScope(t.Object)
		if err != nil {
			return err
		}
	}
	batch, err := e.planner.PlanLate(ctx, objects)
	if err != nil {
		return err
	}
	for i, t := range tasks {
		e.tasks.Replan(t, batch.Writes[i])
	}
	e.intentSaved = false
	e.Report(batch.Notices...)
	return inputerror.Join(batch.Errors)
}

// awaitKinds waits, for a bounded time, until the cluster serves the kinds of the tasks, and gives them their resources.
func (e *Executor) awaitKinds(ctx context.Context, tasks []*write.Task) error {
	byKind := map[schema.GroupVersionKind][]*write.Task{}
	for _, t := range tasks {
		byKind[t.GVK] = append(byKind[t.GVK], t)
	}
	return session.Each(ctx, e.Session, slices.Collect(maps.Values(byKind)), func(ctx context.Context, ofKind []*write.Task) error {
		var resource *kube.Resource
		err := e.retry(ctx, ofKind[0], func() (err error) {
			resource, err = e.Cluster.Resource(ctx, ofKind[0].GVK)
			return err
		})
		if err != nil && !errors.Is(err, kube.ErrUnknownKind) {
			return err
		}
		var unknown manifest.Errors
		for _, t := range ofKind {
			t.Resource = resource
			if resource == nil {
				_ = inputerror.Collect(&unknown, e.explain(t, t.UnknownKind())) // An input error is never explained as another kind.
			}
		}
		return inputerror.Join(unknown)
	})
}
