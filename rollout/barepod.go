package rollout

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

// notePods keeps the bare Pods among ids as they are before any write.
func (f *Follower) notePods(ids []manifest.ID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range ids {
		if id.GroupKind() != mirror.Pods || f.podsBefore[id] != nil {
			continue
		}
		object, _ := f.mirror.Get(id) // one that cannot be read is reported when it is judged
		if pod, ok := object.(*corev1.Pod); ok {
			f.podsBefore[id] = pod
		}
	}
}

// awaitsKubelet reports whether a bare Pod's status is not yet about its new images. Until then it describes the old
// containers, ready or not, and neither its image fields nor its observedGeneration say so reliably.
func (f *Follower) awaitsKubelet(t *tracked, object mirror.Object) bool {
	before := f.podsBefore[t.ID]
	pod, ok := object.(*corev1.Pod)
	if !ok || before == nil || before.UID != pod.UID {
		return false
	}
	// Before 1.33 a pod has no generation to tell our write from what came before it.
	if order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, t.ResourceVersion); err == nil && order < 0 {
		return true
	}
	if !tookNewImages(before, pod) {
		return true
	}
	delete(f.podsBefore, t.ID)
	return false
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
