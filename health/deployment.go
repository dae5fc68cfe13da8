package health

import (
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func judgeDeployment(s Snapshot, d *appsv1.Deployment) Status {
	if d.Spec.Paused {
		return Status{State: Suspended, Message: "paused: its template is not rolled out until it is resumed"}
	}
	if d.Status.ObservedGeneration < d.Generation {
		return unobserved()
	}
	desired := orOne(d.Spec.Replicas)
	counters := d.Status
	r := replicas{desired: desired, outdated: counters.Replicas - counters.UpdatedReplicas}
	r.ready = max(0, counters.ReadyReplicas-r.outdated)
	r.doneByCounters = counters.UpdatedReplicas == desired && r.outdated == 0 && counters.AvailableReplicas >= desired
	current := newReplicaSet(d, s.ReplicaSets)
	if current != nil {
		r.current = filter(s.Pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, current) })
		r.refusal = s.replicaFailure(current)
	} else if failure := deploymentCondition(d, appsv1.DeploymentReplicaFailure); s.PodsUnknown && failure.Reason == ReasonRefused {
		r.refusal.why = failure.Message
	}
	progress := deploymentCondition(d, appsv1.DeploymentProgressing)
	if progress.Reason == "ReplicaSetCreateError" && current == nil {
		r.refusal.why = progress.Message
	}
	status := s.judgeReplicas(r)
	// The condition can be left over from an earlier revision, whose ReplicaSet it then names.
	isAboutCurrent := s.PodsUnknown || current != nil && strings.Contains(progress.Message, `"`+current.Name+`"`)
	if progress.Reason == ReasonOverdue && isAboutCurrent && !r.doneByCounters {
		finding := newFinding(Waiting, ReasonOverdue, "it made no progress within its deadline", "")
		if seconds := d.Spec.ProgressDeadlineSeconds; seconds != nil {
			finding.detail = fmt.Sprintf("progressDeadlineSeconds: %d", *seconds)
		}
		finding.Since = progress.LastUpdateTime.Time
		status.State = Failed
		status.Findings = append(status.Findings, finding)
	}
	return status
}

// newReplicaSet finds the current ReplicaSet as the controller does: it is the oldest with the Deployment's template.
// The revision annotation would not do, since under Recreate it is stale until the old pods are gone.
func newReplicaSet(d *appsv1.Deployment, sets []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	var oldest *appsv1.ReplicaSet
	for _, set := range sets {
		if equality.Semantic.DeepEqual(withoutHash(set.Spec.Template), withoutHash(d.Spec.Template)) &&
			(oldest == nil || set.CreationTimestamp.Before(&oldest.CreationTimestamp)) {
			oldest = set
		}
	}
	return oldest
}

func withoutHash(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return template
}

func deploymentCondition(d *appsv1.Deployment, kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	for _, condition := range d.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return appsv1.DeploymentCondition{}
}

func judgeReplicaSet(s Snapshot, set *appsv1.ReplicaSet) Status {
	if set.Status.ObservedGeneration < set.Generation {
		return unobserved()
	}
	desired := orOne(set.Spec.Replicas)
	return s.judgeReplicas(replicas{
		desired: desired, ready: set.Status.ReadyReplicas, current: s.Pods, refusal: s.replicaFailure(set),
		doneByCounters: set.Status.Replicas == desired && set.Status.AvailableReplicas >= desired,
	})
}

func judgeReplicationController(s Snapshot, rc *corev1.ReplicationController) Status {
	set := &appsv1.ReplicaSet{ObjectMeta: rc.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Replicas: rc.Spec.Replicas}}
	set.Status = appsv1.ReplicaSetStatus{
		ObservedGeneration: rc.Status.ObservedGeneration, Replicas: rc.Status.Replicas,
		ReadyReplicas: rc.Status.ReadyReplicas, AvailableReplicas: rc.Status.AvailableReplicas,
	}
	for _, c := range rc.Status.Conditions {
		set.Status.Conditions = append(set.Status.Conditions, appsv1.ReplicaSetCondition{
			Status: c.Status, Reason: c.Reason, Message: c.Message, LastTransitionTime: c.LastTransitionTime,
		})
	}
	return judgeReplicaSet(s, set)
}
