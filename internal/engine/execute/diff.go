package execute

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/prune"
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
		if object.Action == rollout.Unchanged || object.Action == rollout.Kept {
			continue
		}
		diff, err := e.diffOf(object.ID)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, Change{ID: object.ID, Action: object.Action, Diff: diff})
		// A diff can be as large as its object, so the object is let go.
		if t := e.tasks.Get(object.ID); t != nil {
			t.Live, t.Preview = nil, nil
		}
	}
	return result, changes, nil
}

func (e *Executor) diffOf(id manifest.ID) (string, error) {
	before, after, err := e.beforeAndAfter(id)
	if err != nil {
		return "", err
	}
	objectdiff.ConcealCopies(e.Redact, before)
	objectdiff.ConcealCopies(e.Redact, after)
	diff, err := objectdiff.Unified(before, after, "live", "planned")
	// The diff of a Secret has no values. To redact it would hide the keys that look like another Secret's values.
	if id.GroupKind() == kinds.Secret {
		return diff, err
	}
	return e.Redact(diff), err
}

// beforeAndAfter returns nil for the side on which the object does not exist.
func (e *Executor) beforeAndAfter(id manifest.ID) (before, after *unstructured.Unstructured, err error) {
	t := e.tasks.Get(id)
	if t == nil {
		i := slices.IndexFunc(e.pruner.Leftovers, func(left *prune.Leftover) bool { return left.ID == id })
		lookup := e.pruner.Leftovers[i].Lookup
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
