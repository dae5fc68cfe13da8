package rollout

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/conflict"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// mutation describes an edit: one change to one object.
type mutation struct {
	id manifest.ID
	// subresource, if set, is read and written in place of the object.
	subresource string
	// goesBack marks a return to an earlier revision.
	goesBack bool
	// patch returns the patch for the object as it is now, bound to its resourceVersion, or nil if none is needed.
	patch func(ctx context.Context, live *unstructured.Unstructured) (types.PatchType, []byte, error)
}

// byChanging makes an edit's patch from a function that changes a copy of the object.
func byChanging(change func(context.Context, *unstructured.Unstructured) error) func(context.Context, *unstructured.Unstructured) (types.PatchType, []byte, error) {
	return func(ctx context.Context, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
		wanted := live.DeepCopy()
		if err := change(ctx, wanted); err != nil {
			return "", nil, err
		}
		difference, err := mergePatch(live, wanted)
		if err != nil || len(difference) == 0 {
			return "", nil, err
		}
		patch, err := boundTo(live, difference)
		return types.MergePatchType, patch, err
	}
}

// editor carries out an edit.
type editor struct {
	mutation
	cluster  *kube.Cluster
	resource *kube.Resource
	options  Options
	// before is nil unless the edit changed something.
	before, after *unstructured.Unstructured
	// memory is set if the run may be cut off and repeated, and earlier is then the edit as it was first made.
	memory  *edit.Checkpoint
	earlier recollection
}

// run makes an edit, follows it, and takes it back if it fails and that was asked for.
func (e mutation) run(ctx context.Context, cluster *kube.Cluster, options Options) (*Result, error) {
	if options.RollbackOnFailure && options.Policy.NoWait {
		return nil, fmt.Errorf("%w: a change that is not waited for cannot be rolled back on failure", kube.ErrInvalid)
	}
	resource, err := cluster.Resource(ctx, e.id.GroupKind().WithVersion(""))
	if err != nil {
		return nil, err
	}
	if e.subresource != "" && !resource.HasSubresource(e.subresource) {
		return nil, fmt.Errorf("%w: a %s has no %s subresource", kube.ErrInvalid, e.id.Kind, e.subresource)
	}
	e.id = resource.ID(e.id.Namespace, e.id.Name)
	options.Policy.NoWait = options.Policy.NoWait || options.DryRun
	forward := &editor{mutation: e, cluster: cluster, resource: resource, options: options}
	if failure := forward.recall(edit.CheckpointFrom(ctx)); failure != nil && forward.before != nil {
		return failure, forward.takeBack(ctx, failure)
	}
	result, err := forward.follow(ctx)
	if forward.earlier.Before != nil {
		forward.before, forward.after = forward.earlier.Before, forward.earlier.After
	}
	if err == nil && options.RollbackOnFailure && forward.before != nil && (result.Verdict == Failed || result.Verdict == Timeout) {
		err = forward.takeBack(ctx, result)
	}
	return result, err
}

// follow returns a nil Result only if nothing is known to have been written.
func (e *editor) follow(ctx context.Context) (*Result, error) {
	f, err := NewFollower(ctx, e.cluster, e.options)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	timed, cancel := context.WithDeadline(ctx, f.Deadline())
	defer cancel()
	if err := f.Watch(timed, e.id); err != nil {
		return nil, err
	}
	if err := e.write(timed, f); err != nil {
		return nil, err
	}
	if err := e.remember(); err != nil {
		return f.Snapshot(), err
	}
	target := Target{
		ID: e.id, APIVersion: e.resource.GroupVersion().String(), Action: Unchanged,
		UID: e.after.GetUID(), Generation: e.after.GetGeneration(), ResourceVersion: e.after.GetResourceVersion(),
	}
	if e.before != nil {
		target.Action = Configured
	}
	if e.subresource != "" && !f.policy.NoWait {
		var parent *metav1.PartialObjectMetadata
		if parent, err = kube.Get[metav1.PartialObjectMetadata](timed, e.resource, e.id.Namespace, e.id.Name); err == nil {
			target.Generation = parent.Generation
		}
	}
	f.Add(target)
	var result *Result
	if err == nil {
		defer e.unstick(timed, f)()
		result, err = f.Verdict(ctx)
	}
	if err != nil {
		return f.Snapshot(), err
	}
	result.DryRun = e.options.DryRun
	return result, nil
}

func (e *editor) read(ctx context.Context) (*unstructured.Unstructured, error) {
	return kube.GetSubresource[unstructured.Unstructured](ctx, e.resource, e.id.Namespace, e.id.Name, e.subresource)
}

func (e *editor) write(ctx context.Context, f *Follower) error {
	options := kube.WriteOptions{FieldManager: edit.Manager, DryRun: e.options.DryRun, Subresource: e.subresource, Warn: func(message string) {
		f.Report(Event{Type: EventWarning, Object: e.id, Message: message})
	}}
	var tried, landedOn *unstructured.Unstructured
	return conflict.Retry(ctx, func() error {
		live, err := e.read(ctx)
		if err != nil {
			return err
		}
		patchType, patch, err := e.patch(ctx, live)
		if err != nil {
			return err
		}
		// A write whose reply is lost is sent again, and then conflicts with itself.
		if tried != nil && differ(tried, live) && (e.subresource != "" || !reflect.DeepEqual(editsOf(tried), editsOf(live))) {
			landedOn = tried
		}
		tried, e.after = live, live
		if patch != nil {
			if err := e.foresee(live, patchType, patch); err != nil {
				return err
			}
			if e.after, err = kube.Patch[unstructured.Unstructured](ctx, e.resource, e.id.Namespace, e.id.Name, patchType, patch, options); err != nil {
				return err
			}
		}
		switch {
		case differ(live, e.after):
			e.before = live
		case landedOn != nil:
			e.before = landedOn
		}
		return nil
	})
}

func differ(a, b *unstructured.Unstructured) bool {
	patch, err := mergePatch(a, b)
	return err != nil || len(patch) > 0
}

func editsOf(object *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != edit.Manager })
}
