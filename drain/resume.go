package drain

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/k8s/eviction"
)

// recall adds the pods that an earlier attempt at this drain set out to move, and that have gone since.
func (n *nodeDrain) recall(ctx context.Context) {
	for _, earlier := range eviction.LogFrom(ctx).Earlier {
		if earlier.Node != n.name {
			continue
		}
		i := slices.IndexFunc(n.pods, func(tracked *trackedPod) bool { return tracked.pod.UID == earlier.UID })
		if i >= 0 {
			n.pods[i].logged = true
			continue
		}
		gone := podProgress{state: Gone}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: earlier.Namespace, Name: earlier.Name, UID: earlier.UID}}
		n.pods = append(n.pods, &trackedPod{pod: pod, podProgress: gone, announced: gone, logged: true})
	}
}

// logPods stores the pods that are to go, before an eviction leaves no trace of them.
func (n *nodeDrain) logPods(ctx context.Context) error {
	var pods []eviction.Pod
	for _, tracked := range n.pods {
		if !tracked.logged && tracked.state != Skipped {
			tracked.logged = true
			pods = append(pods, eviction.Pod{Node: n.name, Namespace: tracked.pod.Namespace, Name: tracked.pod.Name, UID: tracked.pod.UID})
		}
	}
	if add := eviction.LogFrom(ctx).Add; add != nil && len(pods) > 0 {
		return add(pods)
	}
	return nil
}
