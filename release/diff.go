package release

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Plan is what an apply or a rollback would do.
type Plan struct {
	rollout.Result
	// Changes has an entry for each object that would be created, configured, recreated or pruned.
	Changes []Change `json:"changes"`
}

// Change is one object's part in a [Plan].
type Change struct {
	ID     manifest.ID    `json:"id"`
	Action rollout.Action `json:"action"`
	// Diff is a unified diff of the object as YAML. Of a Secret it shows which keys change, and no value.
	// It is empty if only field managers change, or copies of a Secret's values.
	Diff string `json:"diff"`
}

// Diff asks the server, by a dry run, what [Apply] would do with the same arguments. It writes nothing.
func Diff(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object, options Options) (*Plan, error) {
	return preview(ctx, cluster, options, func(r *run) (*rollout.Result, error) { return r.applyInput(ctx, objects) })
}

// DiffRollback is [Diff] for a [Rollback].
func DiffRollback(ctx context.Context, cluster *kube.Cluster, revision int, options Options) (*Plan, error) {
	if err := checkName(options.Name); err != nil {
		return nil, err
	}
	return preview(ctx, cluster, options, func(r *run) (*rollout.Result, error) { return r.rollBackTo(ctx, revision) })
}

func preview(ctx context.Context, cluster *kube.Cluster, options Options, dryRun func(*run) (*rollout.Result, error)) (*Plan, error) {
	options.DryRun = true
	r, err := newRun(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.previews = true
	result, err := dryRun(r)
	if err != nil {
		return nil, r.redacted(err)
	}
	plan := &Plan{Result: *result, Changes: []Change{}}
	for _, object := range result.Objects {
		if object.Action == rollout.Unchanged || object.Action == rollout.Kept {
			continue
		}
		diff, err := r.diffOf(object.ID)
		if err != nil {
			return nil, err
		}
		plan.Changes = append(plan.Changes, Change{ID: object.ID, Action: object.Action, Diff: diff})
		if it := r.byID[object.ID]; it != nil {
			it.live, it.preview = nil, nil // the diffs can be as large as the objects
		}
	}
	return plan, nil
}

func (r *run) diffOf(id manifest.ID) (string, error) {
	before, after, err := r.beforeAndAfter(id)
	if err != nil {
		return "", err
	}
	objectdiff.ConcealCopies(r.follower.Redact, before)
	objectdiff.ConcealCopies(r.follower.Redact, after)
	diff, err := objectdiff.Unified(before, after, "live", "planned")
	if id.GroupKind() == secretKind { // whose keys could look like another's values
		return diff, err
	}
	return r.follower.Redact(diff), err
}

func (r *run) beforeAndAfter(id manifest.ID) (before, after *unstructured.Unstructured, err error) {
	it := r.byID[id]
	for _, left := range r.leftovers {
		if left.entry.ID == id && left.live != nil {
			before, err = left.live.content(left.resource.GroupVersionKind)
		}
	}
	if it == nil || err != nil {
		return before, nil, err
	}
	if it.live != nil && it.live.raw != nil && it.action != rollout.Created {
		if before, err = it.live.content(it.gvk); err != nil {
			return nil, nil, err
		}
	}
	if it.preview != nil {
		after, err = it.preview.content(it.gvk)
		return before, after, err
	}
	after, err = decode(it.entry.Manifest)
	if before != nil && it.live != nil && err == nil {
		// With no dry run to fill in the defaults, the file is shown over the live object.
		after.Object = r.overlay(it, before, after)
	}
	return before, after, err
}
