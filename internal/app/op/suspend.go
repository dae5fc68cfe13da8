package op

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// byHand is a change to objects that is made outside a release's run: an edit or a deletion.
type byHand struct {
	// reason is stored with a suspension.
	reason string
	// owners returns the releases that the objects belong to.
	owners func(context.Context) []ownership.Owner
	// endsCanaries are the objects beside which the change removes the canary of any other run.
	endsCanaries []manifest.ID
	// preview makes a dry run of the change, and change makes it.
	preview, change func(context.Context) (*rollout.Result, error)
}

// run suspends the synced releases whose objects the change would alter, and then makes it.
func (b byHand) run(ctx context.Context, cluster *kube.Cluster, options RunOptions, progress Progress) (*rollout.Result, error) {
	if options.DryRun {
		return b.change(ctx)
	}
	changes := func() bool {
		preview, refusal := b.preview(ctx)
		// A change that the server refuses alters nothing. After any other error, the real one may still get through.
		if refusal != nil {
			return !slices.Contains([]Class{Invalid, Forbidden, NotFound}, ClassOf(refusal))
		}
		return slices.ContainsFunc(preview.Objects, func(object rollout.ObjectResult) bool {
			return object.Action != "" && object.Action != rollout.Unchanged
		})
	}
	var warnings []string
	report := func(event rollout.Event) {
		if event.Type == rollout.EventWarning {
			warnings = append(warnings, event.Message)
		}
		if progress != nil {
			progress(event)
		}
	}
	engine.BeforeEdit(ctx, cluster, b.owners(ctx), b.reason, changes, func(message string) {
		report(rollout.Event{Time: time.Now(), Type: rollout.EventWarning, Message: message})
	})
	isValid := func() bool {
		_, refusal := b.preview(ctx)
		return refusal == nil
	}
	removeEarlierCanaries(ctx, cluster, b.endsCanaries, isValid, report)
	result, err := b.change(ctx)
	if result != nil {
		result.Warnings = append(warnings, result.Warnings...)
	}
	return result, err
}

const parallelLookups = 32

// ownersOf leaves out an object that cannot be read. The change itself then reports that, in its own words.
func ownersOf(ctx context.Context, cluster *kube.Cluster, ids ...manifest.ID) []ownership.Owner {
	owners := make([]ownership.Owner, len(ids))
	var group errgroup.Group
	group.SetLimit(parallelLookups)
	for i, id := range ids {
		group.Go(func() error {
			resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
			if err != nil {
				return err
			}
			object, err := kube.Get[metav1.PartialObjectMetadata](ctx, resource, id.Namespace, id.Name)
			if err == nil {
				owners[i] = ownerOf(object)
			}
			return err
		})
	}
	_ = group.Wait()
	return owners
}

// ownerOf is nobody for a hook, which no sync puts back. To delete one is the way to go on without it.
func ownerOf(object *metav1.PartialObjectMetadata) ownership.Owner {
	if ownership.IsHook(object) {
		return ownership.Owner{}
	}
	return ownership.Marked(object)
}
