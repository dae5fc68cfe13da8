package graph

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

// slowStart is how long a new pod may take to get ready for the first time. It is a Deployment's default deadline.
const slowStart = 10 * time.Minute

// setback is a trace that ill health or an interruption has left on an object. One from before the verdict means nothing.
type setback struct {
	at   time.Time
	what string
}

func (d *drawing) setbacks(n *node) []setback {
	kind, name := n.ID.GroupKind(), n.ID.Short()
	if pod, isPod := n.object.(*corev1.Pod); isPod {
		// A Job's own outcome says whether its pods' retries mattered.
		if n.parent != nil && n.parent.ID.GroupKind() == kinds.Job {
			return nil
		}
		return podSetbacks(pod, d.inventory.Updated)
	}
	var found []setback
	if n.member != nil {
		found = append(found, setback{n.object.GetCreationTimestamp().Time, name + " was created again"})
	}
	switch {
	case kind == kinds.Job && n.parent != nil && n.parent.ID.GroupKind() == kinds.CronJob:
		if failed := conditionOf(n.object, "Failed"); failed.Status == metav1.ConditionTrue {
			found = append(found, setback{failed.LastTransitionTime, name + " failed"})
		}
	case kind == kinds.Deployment || kind == kinds.StatefulSet || kind == kinds.DaemonSet:
		found = append(found, workloadSetbacks(name, d.view.on(judged).Snapshot(n.object), d.inventory.Updated)...)
	case n.member != nil:
		for _, conditionType := range []string{"Ready", "Available", "Healthy", "Degraded"} {
			changed := conditionOf(n.object, conditionType).LastTransitionTime
			found = append(found, setback{changed, fmt.Sprintf("the %s condition of %s changed", conditionType, name)})
		}
	}
	return found
}

func podSetbacks(pod *corev1.Pod, deployed time.Time) []setback {
	var found []setback
	ready := readySince(pod)
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.RestartCount == 0 {
			continue
		}
		restart := setback{what: fmt.Sprintf("container %q of pod/%s restarted", c.Name, pod.Name)}
		if running := c.State.Running; running != nil {
			restart.at = running.StartedAt.Time
		} else if last := c.LastTerminationState.Terminated; last != nil {
			restart.at = last.FinishedAt.Time
		}
		// The pod is well only once it is ready again, and the restart is the better reason to give for that.
		if restart.at.After(deployed) && ready.After(restart.at) && ready.Sub(restart.at) <= slowStart {
			restart.at = ready
		}
		found = append(found, restart)
	}
	// Kubernetes keeps only the last change of readiness. For a pod that the verdict did not see, that may be the first.
	if pod.CreationTimestamp.Time.Before(deployed) || ready.Sub(lastStart(pod)) > slowStart {
		found = append(found, setback{ready, fmt.Sprintf("pod/%s became ready again", pod.Name)})
	}
	return found
}

func workloadSetbacks(name string, workload health.Snapshot, deployed time.Time) []setback {
	rolledOut := name + " was rolled out again"
	// A Deployment's controller updates this condition during a rollout, and not when it scales.
	found := []setback{{conditionOf(workload.Object, "Progressing").LastUpdateTime, rolledOut}}
	for _, revision := range workload.Revisions {
		found = append(found, setback{revision.CreationTimestamp.Time, rolledOut})
	}
	pods := slices.DeleteFunc(slices.Clone(workload.Pods), func(pod *corev1.Pod) bool { return readySince(pod).IsZero() })
	available := conditionOf(workload.Object, "Available").LastTransitionTime
	// A StatefulSet has no such condition, but a pod of its is gone before the successor is created.
	if workload.Object.GetObjectKind().GroupVersionKind().GroupKind() == kinds.StatefulSet && len(pods) > 0 {
		available = readySince(slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return readySince(a).Compare(readySince(b)) }))
	}
	if !servedThroughout(pods, available, deployed) {
		found = append(found, setback{available, name + " became available again"})
	}
	return found
}

// servedThroughout reports whether a pod was ready all through the shortage of pods that ended at a time. A workload is
// also short of pods while an autoscaler adds some or a drain replaces one, and that is no ill health.
func servedThroughout(pods []*corev1.Pod, end, deployed time.Time) bool {
	var added time.Time
	for _, pod := range pods {
		if created := pod.CreationTimestamp.Time; !created.After(end) && created.After(added) {
			added = created
		}
	}
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		ready := readySince(pod)
		return !ready.After(deployed) || ready.Before(added) || end.Sub(ready) > slowStart
	})
}

// readySince is zero for a pod that is not ready.
func readySince(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && podspec.IsActive(pod) {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

func lastStart(pod *corev1.Pod) time.Time {
	started := pod.CreationTimestamp.Time
	for _, c := range pod.Status.ContainerStatuses {
		if running := c.State.Running; running != nil && running.StartedAt.After(started) {
			started = running.StartedAt.Time
		}
	}
	return started
}

type condition struct {
	Status                             metav1.ConditionStatus
	LastTransitionTime, LastUpdateTime time.Time
}

// conditionOf returns the zero value if the object has no such condition. An operator may write anything there.
func conditionOf(object mirror.Object, conditionType string) condition {
	content, ok := object.(*unstructured.Unstructured)
	if !ok {
		return condition{}
	}
	value, _, _ := unstructured.NestedFieldNoCopy(content.Object, "status", "conditions")
	all, _ := value.([]any)
	for _, item := range all {
		if fields, _ := item.(map[string]any); fields["type"] == conditionType {
			timeOf := func(key string) time.Time {
				text, _ := fields[key].(string)
				at, _ := time.Parse(time.RFC3339, text)
				return at
			}
			status, _ := fields["status"].(string)
			return condition{metav1.ConditionStatus(status), timeOf("lastTransitionTime"), timeOf("lastUpdateTime")}
		}
	}
	return condition{}
}
