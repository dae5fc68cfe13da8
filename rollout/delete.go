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
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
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

// doomed is an object to delete. It has no resource if it is gone already.
type doomed struct {
	Target
	resource *kube.Resource
}

// Delete deletes objects and waits until they are gone, which is the verdict Healthy. An object that is gone
// already, or whose kind is, counts as gone; and so does one whose name another has taken since.
// If the server would refuse one deletion, none is made.
func Delete(ctx context.Context, cluster *kube.Cluster, ids []manifest.ID, options DeleteOptions) (*Result, error) {
	objects := make([]doomed, len(ids))
	err := inParallel(ctx, objects, func(ctx context.Context, i int) error {
		objects[i].ID = ids[i]
		resource, err := cluster.Resource(ctx, ids[i].GroupKind().WithVersion(""))
		if err == nil {
			objects[i].ID, objects[i].APIVersion = resource.ID(ids[i].Namespace, ids[i].Name), resource.GroupVersion().String()
			var live *metav1.PartialObjectMetadata
			if live, err = kube.Get[metav1.PartialObjectMetadata](ctx, resource, ids[i].Namespace, ids[i].Name); err == nil {
				objects[i].UID, objects[i].resource = live.UID, resource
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
	return options.run(ctx, cluster, slices.DeleteFunc(objects, func(object doomed) bool {
		repeated := seen[object.ID]
		seen[object.ID] = true
		return repeated
	}))
}

// DeleteSelected is [Delete] for the objects of a kind that a selector matches, which must not be empty.
// An empty namespace means the cluster's default one.
func DeleteSelected(ctx context.Context, cluster *kube.Cluster, kind schema.GroupKind, namespace string, selector kube.Selector, options DeleteOptions) (*Result, error) {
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
	objects := make([]doomed, len(matches))
	for i, match := range matches {
		objects[i] = doomed{Target{ID: manifest.IDOf(match), APIVersion: match.APIVersion, UID: match.UID}, resource}
	}
	return options.run(ctx, cluster, objects)
}

func (o DeleteOptions) run(ctx context.Context, cluster *kube.Cluster, objects []doomed) (*Result, error) {
	o.Policy.NoWait = o.Policy.NoWait || o.DryRun
	f, err := newFollower(ctx, cluster, Options{Policy: o.Policy, Progress: o.Progress}, goal{condition: ForDeleted})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	timed, cancel := context.WithDeadline(ctx, f.Deadline())
	defer cancel()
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
	var absent []ObjectResult
	for _, object := range objects {
		if id := object.ID; object.resource == nil {
			f.Report(Event{Type: EventInfo, Object: id, Message: "already gone"})
			absent = append(absent, ObjectResult{
				ID: id, APIVersion: object.APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
				Action: Unchanged, Health: health.Missing, Message: "already gone",
			})
		} else if object.Action == Deleted {
			f.Add(object.Target)
		}
	}
	var result *Result
	if err == nil {
		result, err = f.Verdict(ctx)
	}
	if err != nil {
		result = f.Snapshot()
	}
	result.Objects, result.DryRun = append(result.Objects, absent...), o.DryRun && err == nil
	return result, err
}

func (o DeleteOptions) remove(ctx context.Context, object doomed, dryRun bool) error {
	if object.resource == nil {
		return nil
	}
	options := kube.DeleteOptions{UID: object.UID, Propagation: o.Propagation, GracePeriodSeconds: o.GracePeriodSeconds, DryRun: dryRun}
	// For other kinds, the garbage collector may take half a minute to learn of a new CRD.
	if mirror.OwnsPods(object.ID.GroupKind()) && o.Propagation == "" && !o.Policy.NoWait {
		options.Propagation = metav1.DeletePropagationForeground
	}
	return kube.Delete[metav1.PartialObjectMetadata](ctx, object.resource, object.ID.Namespace, object.ID.Name, options)
}

// inParallel starts no more after a failure, and lets those under way end, so that their outcome is known.
func inParallel(ctx context.Context, objects []doomed, do func(ctx context.Context, i int) error) error {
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
