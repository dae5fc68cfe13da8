package podio

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
)

// confirmSuccess checks a success that the API server's WebSocket translator reported, because that also reports
// success when the streams merely ended. It looks for what would have ended them: a node that no longer answers,
// or a container that has stopped. A connection that broke while both stayed up leaves no trace.
func confirmSuccess(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, container string) error {
	ctx, cancel := context.WithTimeout(ctx, ping.Limit)
	defer cancel()
	err := cluster.REST().Get().AbsPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "log").
		Param("container", container).Param("tailLines", "0").Do(ctx).Error()
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("%w: its streams ended, and its node does not answer: %v", ErrNoExitCode, err)
	}
	now, err := kube.Get[corev1.Pod](ctx, cluster, pod.Namespace, pod.Name)
	switch {
	case errors.Is(err, kube.ErrForbidden):
	case err != nil:
		return fmt.Errorf("%w: its streams ended, and its pod cannot be read: %v", ErrNoExitCode, err)
	case statusOf(now, container).State.Running == nil || statusOf(now, container).ContainerID != statusOf(pod, container).ContainerID:
		return fmt.Errorf("%w: its container stopped", ErrNoExitCode)
	}
	return nil
}
