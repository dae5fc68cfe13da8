package health

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

func judgeStatefulSet(s Snapshot, set *appsv1.StatefulSet) Status {
	if set.Status.ObservedGeneration < set.Generation {
		return unobserved()
	}
	desired := orOne(set.Spec.Replicas)
	counters := set.Status
	strategy := set.Spec.UpdateStrategy
	// The pods before the partition stay as they are.
	var partition int32
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		partition = desired
	} else if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
		partition = min(desired, *strategy.RollingUpdate.Partition)
	}
	r := replicas{desired: desired, ready: counters.ReadyReplicas}
	var blocking []*corev1.Pod
	for _, pod := range s.Pods {
		index := podIndex(set, pod)
		switch {
		case index < 0 || index >= desired:
			r.outdated++
		case pod.Labels[appsv1.ControllerRevisionHashLabelKey] == counters.UpdateRevision:
			r.current = append(r.current, pod)
		case index < partition:
			r.kept = append(r.kept, pod)
			blocking = append(blocking, pod)
		default:
			r.outdated++
			if set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
				blocking = append(blocking, pod)
			}
		}
	}
	r.doneByCounters = counters.Replicas == desired && counters.AvailableReplicas >= desired && counters.UpdatedReplicas >= desired-partition
	if counters.Replicas < desired {
		r.refusal = s.refusalEvent()
	}
	return s.withOldPods(s.judgeReplicas(r), blocking, len(r.kept), string(strategy.Type))
}

func podIndex(set *appsv1.StatefulSet, pod *corev1.Pod) int32 {
	ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, set.Name+"-"), 10, 32)
	if err != nil {
		return -1
	}
	if set.Spec.Ordinals != nil {
		return int32(ordinal) - set.Spec.Ordinals.Start
	}
	return int32(ordinal)
}

// withOldPods adds the problems of pods of an older revision that the controller will not replace on its own.
func (s Snapshot) withOldPods(status Status, stuck []*corev1.Pod, kept int, strategy string) Status {
	if kept > 0 && strategy == "OnDelete" {
		status.Message += fmt.Sprintf(", %d on an older revision until deleted (OnDelete)", kept)
	} else if kept > 0 {
		status.Message += fmt.Sprintf(", %d kept on an older revision by the partition", kept)
	}
	for _, pod := range filter(stuck, podspec.IsActive) {
		for _, finding := range s.podFindings(pod) {
			finding.Class = min(finding.Class, Blocked)
			if finding.Restarted {
				finding.Class = Waiting
			}
			finding.headline = fmt.Sprintf("it is held up by pod %s of an older revision, where %s", pod.Name, finding.headline)
			finding.Hint = fmt.Sprintf("This pod is not replaced until it is ready or deleted: kubectl delete pod %s -n %s", pod.Name, pod.Namespace)
			status.State = Progressing
			status.Findings = append(status.Findings, finding)
		}
	}
	return status
}
