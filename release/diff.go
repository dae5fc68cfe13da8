package release

import (
	"context"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine"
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
	// Hook is set for a hook that would run, as in [rollout.ObjectResult]. Its diff is against the latest revision's hook.
	Hook string `json:"hook,omitempty"`
}

// Diff asks the server, by a dry run, what [Apply] would do with the same arguments. It writes nothing.
func Diff(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object, options Options) (*Plan, error) {
	return diff(ctx, cluster, engine.Apply(objects), options)
}

// DiffChart is [Diff] for [ApplyChart].
func DiffChart(ctx context.Context, cluster *kube.Cluster, chart helm.Renderer, options Options) (*Plan, error) {
	return diff(ctx, cluster, engine.ApplyChart(chart), options)
}

// DiffRollback is [Diff] for a [Rollback].
func DiffRollback(ctx context.Context, cluster *kube.Cluster, revision int, options Options) (*Plan, error) {
	return diff(ctx, cluster, engine.Rollback(revision), options)
}

func diff(ctx context.Context, cluster *kube.Cluster, operation engine.Operation, options Options) (*Plan, error) {
	result, changes, err := engine.Diff(ctx, cluster, operation, options.forEngine())
	if err != nil {
		return nil, err
	}
	p := &Plan{Result: *result, Changes: make([]Change, len(changes))}
	for i, change := range changes {
		p.Changes[i] = Change(change)
	}
	return p, nil
}
