package op

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Delete deletes a release with its record, and waits until its objects are gone.
type Delete struct {
	Release string
	// DeleteData also deletes the release's claims, volumes, Namespaces and CRDs.
	DeleteData bool
	// KeepObjects removes only the record.
	KeepObjects bool
	NoHooks     bool
	ChangeOptions
}

// Validate checks the options without a cluster.
func (r Delete) Validate() error {
	if r.KeepObjects && r.DeleteData {
		return &OptionError{ForJSON: "keepObjects cannot go with deleteData", ForFlags: "--keep-objects cannot go with --delete-data"}
	}
	return cmp.Or(ReleaseOptions{DeleteData: r.DeleteData}.CheckRelease(r.Release), r.ChangeOptions.Validate())
}

// Run does what release.Delete does.
func (r Delete) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	options, err := r.forEngine(progress)
	if err != nil {
		return nil, err
	}
	return engine.Delete(ctx, cluster, options)
}

func (r Delete) forEngine(progress Progress) (plan.Options, error) {
	options, err := releaseOptions(r.Release, r.ChangeOptions, ReleaseOptions{DeleteData: r.DeleteData, NoHooks: r.NoHooks}, progress)
	options.KeepObjects = r.KeepObjects
	return options, err
}

// DeleteObjects deletes objects by name or by label, and waits until they are gone.
type DeleteObjects struct {
	Objects []manifest.ID
	// Kind, if it is set, takes the place of Objects: those of its objects that match the label Selector are deleted.
	Kind     schema.GroupKind
	Selector string

	Propagation metav1.DeletionPropagation
	// GracePeriod is in seconds. If it is nil, each pod has its own.
	GracePeriod *int64
	ChangeOptions
}

// Run calls [rollout.Delete] or [rollout.DeleteSelected].
func (r DeleteObjects) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error) {
	policy, err := r.Policy(r.Timeout)
	if err != nil {
		return nil, err
	}
	options := rollout.DeleteOptions{
		Policy:             policy,
		Propagation:        r.Propagation,
		GracePeriodSeconds: r.GracePeriod,
		DryRun:             r.DryRun,
		Progress:           progress,
	}
	preview := options
	preview.DryRun, preview.Progress = true, nil
	reason := "delete " + strings.ToLower(r.Kind.Kind) + " -l " + r.Selector
	if r.Kind.Empty() {
		reason = "delete"
		for _, id := range r.Objects {
			reason += " " + id.Short()
		}
	}
	return byHand{
		reason:       reason,
		endsCanaries: r.Objects,
		owners:       func(ctx context.Context) []ownership.Owner { return r.owners(ctx, cluster) },
		preview:      func(ctx context.Context) (*rollout.Result, error) { return r.delete(ctx, cluster, preview) },
		change:       func(ctx context.Context) (*rollout.Result, error) { return r.delete(ctx, cluster, options) },
	}.run(ctx, cluster, r.RunOptions, progress)
}

func (r DeleteObjects) owners(ctx context.Context, cluster *kube.Cluster) (owners []ownership.Owner) {
	if r.Kind.Empty() {
		return ownersOf(ctx, cluster, r.Objects...)
	}
	resource, err := cluster.Resource(ctx, r.Kind.WithVersion(""))
	if err != nil {
		return nil
	}
	// The deletion makes the same list, and reports its error.
	objects, _ := kube.List[metav1.PartialObjectMetadata](ctx, resource, cluster.Namespace(), kube.Selector{Labels: r.Selector})
	for _, object := range objects {
		owners = append(owners, ownerOf(object))
	}
	return owners
}

func (r DeleteObjects) delete(ctx context.Context, cluster *kube.Cluster, options rollout.DeleteOptions) (*rollout.Result, error) {
	if r.Kind.Empty() {
		return rollout.Delete(ctx, cluster, r.Objects, options)
	}
	return rollout.DeleteSelected(ctx, cluster, r.Kind, "", kube.Selector{Labels: r.Selector}, options)
}
