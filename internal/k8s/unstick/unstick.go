// Package unstick lets a StatefulSet recover from a bad revision.
package unstick

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// StatefulSet deletes, one at a time, the pods that are not ready and are on a revision that the StatefulSet has
// abandoned: its controller waits for them for ever. It returns nil once no pod is left on such a revision,
// or when the context ends.
func StatefulSet(ctx context.Context, cluster *kube.Cluster, id manifest.ID) error {
	watchCtx, stop := context.WithCancel(ctx)
	defer stop()
	group, watchCtx := errgroup.WithContext(watchCtx)
	changed := make(chan struct{}, 1)
	watch := func(resource *kube.Resource, selector kube.Selector) {
		group.Go(func() error {
			options := kube.WatchOptions{Namespace: id.Namespace, Selector: selector, MetadataOnly: true}
			return resource.Watch(watchCtx, options, func(kube.WatchEvent) error {
				select {
				case changed <- struct{}{}:
				default:
				}
				return nil
			})
		})
	}
	finished := false
	stuck := stuckPods{}
	group.Go(func() error {
		sets, err := cluster.Resource(watchCtx, kinds.StatefulSet.WithVersion("v1"))
		if err != nil {
			return err
		}
		pods, err := cluster.Resource(watchCtx, kinds.Pod.WithVersion("v1"))
		if err != nil {
			return err
		}
		set, err := kube.Get[appsv1.StatefulSet](watchCtx, sets, id.Namespace, id.Name)
		if err != nil {
			return err
		}
		ours := kube.Selector{Labels: metav1.FormatLabelSelector(set.Spec.Selector)}
		watch(sets, kube.Selector{Fields: "metadata.name=" + id.Name})
		watch(pods, ours)
		for !finished && err == nil {
			select {
			case <-watchCtx.Done():
				return nil
			case <-changed:
				finished, err = step(watchCtx, cluster, id, ours, stuck)
			}
		}
		if finished {
			stop()
		}
		return err
	})
	if err := group.Wait(); !finished && ctx.Err() == nil {
		return err
	}
	return nil
}

func step(ctx context.Context, cluster *kube.Cluster, id manifest.ID, ours kube.Selector, stuck stuckPods) (finished bool, err error) {
	// The pods are read between two reads of the set. They then show what its controller did about this very
	// generation, and none can be of a newer revision.
	set, err := kube.Get[appsv1.StatefulSet](ctx, cluster, id.Namespace, id.Name)
	if err != nil || set.Status.ObservedGeneration < set.Generation {
		return false, err
	}
	pods, err := kube.List[corev1.Pod](ctx, cluster, id.Namespace, ours)
	if err != nil {
		return false, err
	}
	if again, err := kube.Get[appsv1.StatefulSet](ctx, cluster, id.Namespace, id.Name); err != nil || again.Generation != set.Generation {
		return false, err
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, set) })
	if pod := stuck.next(set, pods); pod != nil {
		return false, kube.Delete[corev1.Pod](ctx, cluster, id.Namespace, pod.Name, kube.DeleteOptions{UID: pod.UID})
	}
	return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return isAbandoned(set, pod) }), nil
}
