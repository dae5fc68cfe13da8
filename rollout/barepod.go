package rollout

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/internal/mirror"
	"github.com/landfall-dev/landfall/kube"
)

// awaitKubelet waits until a bare Pod's status is about its new images. Until then it describes the old
// containers, ready or not, and neither its image fields nor its observedGeneration say so reliably.
func (e *editor) awaitKubelet(ctx context.Context) error {
	if e.id.GroupKind() != mirror.Pods || e.before == nil || e.options.Policy.NoWait {
		return nil
	}
	var before corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(e.before.Object, &before); err != nil {
		return err
	}
	_, err := kube.Wait(ctx, e.resource, e.id.Namespace, e.id.Name, func(pod *corev1.Pod) bool {
		return pod == nil || pod.UID != before.UID || tookNewImages(&before, pod)
	})
	return err
}

func tookNewImages(before, now *corev1.Pod) bool {
	if now.Status.Phase == corev1.PodSucceeded || now.Status.Phase == corev1.PodFailed {
		return true
	}
	old := slices.Concat(before.Spec.InitContainers, before.Spec.Containers)
	for i, container := range slices.Concat(now.Spec.InitContainers, now.Spec.Containers) {
		was, is := containerStatus(before, container.Name), containerStatus(now, container.Name)
		ranOnce := i < len(now.Spec.InitContainers) && container.RestartPolicy == nil && is.State.Terminated != nil && is.State.Terminated.ExitCode == 0
		switch waiting := is.State.Waiting; {
		case container.Image == old[i].Image, ranOnce, is.ContainerID != was.ContainerID:
		case waiting == nil && is.ContainerID == "": // no kubelet has it
		case waiting != nil && strings.Contains(waiting.Message, container.Image+`"`), waiting != nil && strings.Contains(waiting.Message, container.Image+`:latest"`):
		case waiting != nil && !strings.Contains(waiting.Reason, "Image") && waiting.Reason != "CrashLoopBackOff":
		default:
			return false
		}
	}
	return true
}

func containerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	if i := slices.IndexFunc(all, func(status corev1.ContainerStatus) bool { return status.Name == name }); i >= 0 {
		return all[i]
	}
	return corev1.ContainerStatus{}
}
