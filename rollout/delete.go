package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const parallelDeletions = 32

// DeleteOptions tune [Delete]. The zero value deletes objects with their dependents, and waits until they are gone.
type DeleteOptions struct {
	// Policy's Timeout and NoWait apply.
	Policy Policy
	// Propagation is by default Foreground for a workload, which then outlasts its pods, and else Background.
	Propagation metav1.DeletionPropagation
	// GracePeriodSeconds replaces a pod's own time to shut down.
	GracePeriodSeconds *int64
	DryRun             bool
	Progress           func(Event)
}

// deletion is an object to delete. It has no resource if it is gone already.
type deletion struct {
	Target
	resource *kube.Resource
}

// Delete deletes objects and waits until they are gone, which is the verdict Healthy. An object that is gone
// already, or whose kind is, counts as gone; and so does one whose name another has taken since.
// If the server would refuse one deletion, none is made.
func Delete(ctx context.Context, cluster *kube.Cluster, ids []manifest.ID, options DeleteOptions) (*Result, error) {
	objects := make([]deletion, len(ids))
	err := inParallel(ctx, objects, func(ctx context.Context, i int) error {
		objects[i].ID = ids[i]
		resource, err := cluster.Resource(ctx, ids[i].GroupKind().WithVersion(""))
		if err == nil {
			objects[i].ID = resource.ID(ids[i].Namespace, ids[i].Name)
			objects[i].APIVersion = resource.GroupVersion().String()
			var live *metav1.PartialObjectMetadata
			live, err = kube.Get[metav1.PartialObjectMetadata](ctx, resource, ids[i].Namespace, ids[i].Name)
			if err == nil {
				objects[i].UID = live.UID
				objects[i].resource = resource
			}
		}
		if errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, kube.ErrNotFound) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	seen := map[manifest.ID]bool{}
	return options.run(ctx, cluster, slices.DeleteFunc(objects, func(object deletion) bool {
		repeated := seen[object.ID]
		seen[object.ID] = true
		return repeated
	}))
}

// DeleteSelected is [Delete] for the objects of a kind that a selector matches, which must not be empty.
// An empty namespace means the cluster's default one.
func DeleteSelected(
	ctx context.Context, cluster *kube.Cluster, kind schema.GroupKind, namespace string, selector kube.Selector, options DeleteOptions,
) (*Result, error) {
	if strings.TrimSpace(selector.Labels+selector.Fields) == "" {
		return nil, fmt.Errorf("%w: an empty selector would delete every %s", kube.ErrInvalid, kind.Kind)
	}
	var matches []*metav1.PartialObjectMetadata
	resource, err := cluster.Resource(ctx, kind.WithVersion(""))
	if err == nil {
		matches, err = kube.List[metav1.PartialObjectMetadata](ctx, resource, cluster.InNamespace(namespace).Namespace(), selector)
	}
	if err != nil && !errors.Is(err, kube.ErrUnknownKind) && !errors.Is(err, kube.ErrNotFound) {
		return nil, err
	}
	objects := make([]deletion, len(matches))
	for i, match := range matches {
		objects[i] = deletion{Target{ID: manifest.IDOf(match), APIVersion: match.APIVersion, UID: match.UID}, resource}
	}
	return options.run(ctx, cluster, objects)
}

func (o DeleteOptions) run(ctx context.Context, cluster *kube.Cluster, objects []deletion) (*Result, error) {
	o.Policy.NoWait = o.Policy.NoWait || o.DryRun
	deadline := o.Policy.deadline()
	stream := &stream{progress: o.Progress}
	tracker, err := newTracker(ctx, cluster, o.Policy, goal{condition: ForDeleted}, stream)
	if err != nil {
		return nil, err
	}
	defer tracker.close()
	timed, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// A dry run comes first, so that nothing is deleted if the server would refuse one of the objects.
	if len(objects) > 1 && !o.DryRun {
		if err := inParallel(timed, objects, func(ctx context.Context, i int) error { return o.remove(ctx, objects[i], true) }); err != nil {
			return nil, err
		}
	}
	err = inParallel(timed, objects, func(ctx context.Context, i int) error {
		err := o.remove(ctx, objects[i], o.DryRun)
		if err == nil && objects[i].resource != nil {
			objects[i].Action = Deleted
		}
		return err
	})
	var deleted []manifest.ID
	var absent []ObjectResult
	for _, object := range objects {
		if id := object.ID; object.resource == nil {
			stream.report(Event{Type: EventInfo, Object: id, Message: "already gone"})
			absent = append(absent, ObjectResult{
				ID: id, APIVersion: object.APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
				Action: Unchanged, Health: health.Missing, Message: "already gone",
			})
		} else if object.Action == Deleted {
			tracker.add(object.Target)
			deleted = append(deleted, id)
		}
	}
	var result *Result
	if err == nil {
		result, err = awaitResult(ctx, deadline, tracker, stream, deleted)
	}
	if err != nil {
		result = stream.publish(tracker.snapshot())
	}
	result.Objects = append(result.Objects, absent...)
	result.DryRun = o.DryRun && err == nil
	return result, err
}

func (o DeleteOptions) remove(ctx context.Context, object deletion, dryRun bool) error {
	if object.resource == nil {
		return nil
	}
	options := kube.DeleteOptions{UID: object.UID, Propagation: o.Propagation, GracePeriodSeconds: o.GracePeriodSeconds, DryRun: dryRun}
	// Only workloads are deleted in the foreground. That needs the garbage collector, which may take half a minute
	// to learn of a new CRD.
	if kinds.OwnsPods(object.ID.GroupKind()) && o.Propagation == "" && !o.Policy.NoWait {
		options.Propagation = metav1.DeletePropagationForeground
	}
	return kube.Delete[metav1.PartialObjectMetadata](ctx, object.resource, object.ID.Namespace, object.ID.Name, options)
}

// inParallel starts no more calls after an error, and lets those under way end, so that their outcome is known.
func inParallel(ctx context.Context, objects []deletion, do func(ctx context.Context, i int) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletions)
	for i := range objects {
		group.Go(func() error {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}
