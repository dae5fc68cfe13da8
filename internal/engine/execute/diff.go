package execute

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/prune"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Change is release.Change, which documents it.
type Change struct {
	ID     manifest.ID
	Action rollout.Action
	Diff   string
	Hook   string
}

// Diff is [Executor.DryRun], and also prints the plan: a diff for each object that it creates, changes or deletes.
func (e *Executor) Diff(ctx context.Context) (*rollout.Result, []Change, error) {
	e.writer.Previews = true
	result, err := e.DryRun(ctx)
	if err != nil {
		return nil, nil, err
	}
	var changes []Change
	for _, object := range result.Objects {
		if object.Action == rollout.Unchanged || object.Action == rollout.Kept || object.Hook != "" {
			continue
		}
		before, after, err := e.beforeAndAfter(object.ID)
		if err != nil {
			return nil, nil, err
		}
		e.noteEffect(object, before, after)
		diff, err := e.unified(object.ID, before, after, "live")
		if err != nil {
			return nil, nil, err
		}
		objectdiff.NoteSides(ctx, object.ID, diff, before, after)
		changes = append(changes, Change{ID: object.ID, Action: object.Action, Diff: diff})
		// A diff can be as large as its object, so the object is let go.
		if t := e.tasks.Get(object.ID); t != nil {
			t.Live, t.Preview = nil, nil
		}
	}
	for _, h := range e.hooks {
		diff, err := e.diffOfHook(h)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, Change{ID: h.ID, Action: rollout.Created, Diff: diff, Hook: string(h.event)})
	}
	return result, changes, nil
}

// diffOfHook compares a hook with that of the latest revision, since its live object is usually gone.
func (e *Executor) diffOfHook(h *hook) (string, error) {
	after, err := plan.Decode(h.manifest)
	if err != nil {
		return "", err
	}
	var before *unstructured.Unstructured
	for _, entry := range cmp.Or(e.history.Latest, &record.Revision{}).Hooks {
		if entry.ID == h.entryID && entry.Hook.RunsAt(h.event) && entry.Manifest != nil {
			before, err = plan.Decode(entry.Manifest)
			if err != nil {
				return "", err
			}
		}
	}
	return e.unified(h.ID, before, after, "recorded")
}

func (e *Executor) unified(id manifest.ID, before, after *unstructured.Unstructured, beforeLabel string) (string, error) {
	objectdiff.ConcealBoth(e.Redact, before, after)
	diff, err := objectdiff.Unified(before, after, beforeLabel, "planned")
	// The diff of a Secret has no values. To redact it would hide the keys that look like another Secret's values.
	if id.GroupKind() == kinds.Secret {
		return diff, err
	}
	return e.Redact(diff), err
}

func (e *Executor) leftover(id manifest.ID) *prune.Leftover {
	return e.pruner.Leftovers[slices.IndexFunc(e.pruner.Leftovers, func(left *prune.Leftover) bool { return left.ID == id })]
}

// beforeAndAfter returns nil for the side on which the object does not exist.
func (e *Executor) beforeAndAfter(id manifest.ID) (before, after *unstructured.Unstructured, err error) {
	t := e.tasks.Get(id)
	if t == nil {
		lookup := e.leftover(id).Lookup
		before, err = lookup.Live.Content(lookup.Resource.GroupVersionKind)
		return before, nil, err
	}
	if t.Live != nil && t.Live.Raw != nil && t.Action != rollout.Created {
		before, err = t.Live.Content(t.GVK)
		if err != nil {
			return nil, nil, err
		}
	}
	if t.Preview != nil {
		after, err = t.Preview.Content(t.GVK)
		return before, after, err
	}
	after, err = plan.Decode(t.Manifest)
	if before != nil && err == nil {
		// With no dry run to fill in the defaults, the file is shown over the live object.
		after.Object = t.Overlay(before, after)
	}
	return before, after, err
}
