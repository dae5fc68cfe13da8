package rollout

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// notePods keeps the bare Pods among ids as they are before any write.
func (t *tracker) notePods(ids []manifest.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if id.GroupKind() != kinds.Pod || t.podsBefore[id] != nil {
			continue
		}
		object, _ := t.mirror.Get(id) // A pod that cannot be read is reported when it is judged.
		if pod, ok := object.(*corev1.Pod); ok {
			t.podsBefore[id] = pod
		}
	}
}

// awaitsKubelet reports whether a bare Pod's status is not yet about its new images. Until then it describes the old
// containers, ready or not, and neither its image fields nor its observedGeneration say so reliably.
func (t *tracker) awaitsKubelet(o *trackedObject, object mirror.Object) bool {
	before := t.podsBefore[o.ID]
	pod, ok := object.(*corev1.Pod)
	if !ok || before == nil || before.UID != pod.UID {
		return false
	}
	if !tookNewImages(before, pod) {
		return true
	}
	delete(t.podsBefore, o.ID)
	return false
}

// tookNewImages reports whether the status of each container is about the image that its spec has now.
func tookNewImages(before, now *corev1.Pod) bool {
	if podspec.IsFinished(now) {
		return true
	}
	old := slices.Concat(before.Spec.InitContainers, before.Spec.Containers)
	for i, container := range slices.Concat(now.Spec.InitContainers, now.Spec.Containers) {
		was, is := containerStatus(before, container.Name), containerStatus(now, container.Name)
		isInit := i < len(now.Spec.InitContainers) && container.RestartPolicy == nil
		neverRunsAgain := isInit && is.State.Terminated != nil && is.State.Terminated.ExitCode == 0
		switch waiting := is.State.Waiting; {
		case container.Image == old[i].Image, neverRunsAgain, is.ContainerID != was.ContainerID:
		case waiting == nil && is.ContainerID == "": // No kubelet runs the container.
		case waiting != nil && !mayWaitForOldImage(waiting, container.Image):
		default:
			return false
		}
	}
	return true
}

// mayWaitForOldImage reports whether a container waits after a failed pull or a crash, and its message does not name the new image.
func mayWaitForOldImage(waiting *corev1.ContainerStateWaiting, newImage string) bool {
	namesNewImage := strings.Contains(waiting.Message, newImage+`"`) || strings.Contains(waiting.Message, newImage+`:latest"`)
	dependsOnImage := strings.Contains(waiting.Reason, "Image") || waiting.Reason == "CrashLoopBackOff"
	return dependsOnImage && !namesNewImage
}

func containerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	if i := slices.IndexFunc(all, func(status corev1.ContainerStatus) bool { return status.Name == name }); i >= 0 {
		return all[i]
	}
	return corev1.ContainerStatus{}
}
