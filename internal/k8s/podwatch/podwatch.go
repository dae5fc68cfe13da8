// Package podwatch watches the pods that a selector matches, for a loop that wakes when they change.
package podwatch

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
)

// Watch follows pods until it is stopped.
type Watch struct {
	mirror    *mirror.Mirror
	namespace string
	changed   chan struct{}
}

// Start returns once the pods have been listed, or that was refused. An empty namespace means all of them.
func Start(ctx context.Context, cluster *kube.Cluster, namespace string, selector kube.Selector) (*Watch, error) {
	w := &Watch{namespace: namespace, changed: make(chan struct{}, 1)}
	w.mirror = mirror.New(ctx, cluster, func(mirror.Change) {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	})
	if err := w.mirror.Watch(ctx, mirror.Source{Kind: kinds.Pod, Namespace: namespace, Selector: selector}); err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

// Changed delivers when Pods may have a new answer.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Pods returns the pods, which must not be changed, or else the refusal that ended the watch.
func (w *Watch) Pods() ([]*corev1.Pod, error) {
	var pods []*corev1.Pod
	for _, object := range w.mirror.List(kinds.Pod, w.namespace) {
		if pod, ok := object.(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods, w.mirror.Err(kinds.Pod, w.namespace)
}

// Stop ends the watch and waits for that.
func (w *Watch) Stop() { w.mirror.Close() }
