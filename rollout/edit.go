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
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// mutation describes an edit: one change to one object.
type mutation struct {
	id manifest.ID
	// subresource, if set, is read and written in place of the object.
	subresource string
	// isRollback marks a return to an earlier revision, which may have to delete the stuck pods of a StatefulSet.
	isRollback bool
	patch      patchFunc
	// announce, if set, is called once, before the first patch is sent.
	announce func(live *unstructured.Unstructured, to reporter) error
}

// patchFunc returns the patch for the object as it is now, bound to its resourceVersion, or nil if none is needed.
type patchFunc func(ctx context.Context, live *unstructured.Unstructured) (types.PatchType, []byte, error)

// byChanging makes a merge patch from a function that changes a copy of the object.
func byChanging(change func(context.Context, *unstructured.Unstructured) error) patchFunc {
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
	// before and after are the object on either side of the write. before is nil unless the edit changed something.
	before, after *unstructured.Unstructured
	// checkpoint is set if the edit may be interrupted and repeated. saved is then the write of the attempt that made the change.
	checkpoint *edit.Checkpoint
	saved      savedEdit
}

// run makes an edit, follows it, and rolls it back if it fails and the options ask for that.
func (m mutation) run(ctx context.Context, cluster *kube.Cluster, options Options) (*Result, error) {
	if options.RollbackOnFailure && options.Policy.NoWait {
		return nil, fmt.Errorf("%w: a change that is not waited for cannot be rolled back on failure", kube.ErrInvalid)
	}
	if policy := options.Policy; policy.NoWait && (len(policy.Checks) > 0 || policy.Bake > 0) {
		return nil, fmt.Errorf("%w: a change that is not waited for cannot be checked or baked", kube.ErrInvalid)
	}
	resource, err := cluster.Resource(ctx, m.id.GroupKind().WithVersion(""))
	if err != nil {
		return nil, err
	}
	if m.subresource != "" && !resource.HasSubresource(m.subresource) {
		return nil, fmt.Errorf("%w: a %s has no %s subresource", kube.ErrInvalid, m.id.Kind, m.subresource)
	}
	m.id = resource.ID(m.id.Namespace, m.id.Name)
	cluster = cluster.InNamespace(m.id.Namespace) // A check's Service is looked for beside the object.
	options.Policy.NoWait = options.Policy.NoWait || options.DryRun
	forward := &editor{mutation: m, cluster: cluster, resource: resource, options: options}
	undoing := routing.WithOutlook(ctx, routing.Outlook{Undoing: true})
	if failure := forward.loadCheckpoint(edit.CheckpointFrom(ctx)); failure != nil && forward.before != nil {
		return failure, forward.rollBack(undoing, failure)
	}
	if err := preflightChecks(ctx, cluster, options.Policy, m.id); err != nil {
		return nil, err
	}
	result, err := forward.follow(ctx)
	if forward.saved.Before != nil {
		forward.before, forward.after = forward.saved.Before, forward.saved.After
	}
	if err == nil && options.RollbackOnFailure && (result.Verdict == Failed || result.Verdict == Timeout) {
		err = forward.rollBack(undoing, result)
	}
	return result, err
}

// follow writes the edit and waits for its verdict. The Result is nil only if nothing is known to have been written.
func (e *editor) follow(ctx context.Context) (*Result, error) {
	f, err := NewFollower(ctx, e.cluster, e.options)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	f.tracker.services.ignored = e.subresource != "" // Scaling changes no label and no port.
	timed, cancel := context.WithDeadline(ctx, f.Deadline())
	defer cancel()
	if err := f.Watch(timed, e.id); err != nil {
		return nil, err
	}
	if err := e.write(timed, f); err != nil {
		return nil, err
	}
	edit.TellPreview(ctx, e.before, e.after)
	if err := e.checkpointAfterWrite(); err != nil {
		return f.Snapshot(), err
	}
	target := Target{
		ID: e.id, APIVersion: e.resource.GroupVersion().String(), Action: Unchanged,
		UID: e.after.GetUID(), Generation: e.after.GetGeneration(), ResourceVersion: e.after.GetResourceVersion(),
	}
	if e.before != nil {
		target.Action = Configured
	}
	if e.subresource != "" && !e.options.Policy.NoWait {
		// The scale subresource has no generation, so it is read from the object itself.
		var parent *metav1.PartialObjectMetadata
		parent, err = kube.Get[metav1.PartialObjectMetadata](timed, e.resource, e.id.Namespace, e.id.Name)
		if err == nil {
			target.Generation = parent.Generation
		}
	}
	f.Add(target)
	var result *Result
	if err == nil {
		defer e.unstick(timed, f)()
		result, err = f.Verdict(ctx)
	}
	if err == nil && result.Verdict == Healthy && e.options.Policy.Bakes() {
		result, err = f.Bake(ctx)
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

// write patches the object, again after each conflict, and sets before and after.
func (e *editor) write(ctx context.Context, f *Follower) error {
	options := kube.WriteOptions{FieldManager: edit.Manager, DryRun: e.options.DryRun, Subresource: e.subresource}
	options.Warn = func(message string) { f.Report(Event{Type: EventWarning, Object: e.id, Message: message}) }
	// lastRead is the object as the previous try read it. beforeLostReply is set if such a try turns out to have been stored.
	var lastRead, beforeLostReply *unstructured.Unstructured
	announced := e.announce == nil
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
		if lastRead != nil && differ(lastRead, live) && (e.subresource != "" || !reflect.DeepEqual(editsOf(lastRead), editsOf(live))) {
			beforeLostReply = lastRead
		}
		lastRead = live
		e.after = live
		if patch != nil && !announced {
			announced = true
			if err := e.announce(live, f.stream); err != nil {
				return err
			}
		}
		if patch != nil {
			if err := e.checkpointBeforeWrite(live, patchType, patch); err != nil {
				return err
			}
			e.after, err = kube.Patch[unstructured.Unstructured](ctx, e.resource, e.id.Namespace, e.id.Name, patchType, patch, options)
			if err != nil {
				return err
			}
		}
		switch {
		case differ(live, e.after):
			e.before = live
		case beforeLostReply != nil:
			e.before = beforeLostReply
		}
		return nil
	})
}

func differ(a, b *unstructured.Unstructured) bool {
	patch, err := mergePatch(a, b)
	return err != nil || len(patch) > 0
}

// editsOf returns the entries of an object's managedFields that edits have written.
func editsOf(object *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	return slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != edit.Manager })
}
