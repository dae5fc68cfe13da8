package health

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func judgeDaemonSet(s Snapshot, set *appsv1.DaemonSet) Status {
	counters := set.Status
	desired, onDelete := counters.DesiredNumberScheduled, set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	if counters.ObservedGeneration < set.Generation {
		// On older clusters, the controller writes no status while it cannot create pods.
		if refusal := s.refusalEvent(); refusal.why != "" {
			return progressing("waiting for its controller", s.refused(refusal, len(s.Pods)))
		}
		return unobserved()
	}
	r := replicas{desired: desired, ready: counters.NumberReady}
	hash, generation := currentHash(set, s.Revisions), set.Annotations[appsv1.DeprecatedTemplateGeneration]
	for _, pod := range s.Pods {
		switch {
		case hash != "" && pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == hash,
			generation != "" && pod.Labels["pod-template-generation"] == generation:
			r.current = append(r.current, pod)
		case onDelete:
			r.kept = append(r.kept, pod)
		case isActive(pod):
			r.outdated++
		}
	}
	r.counted = counters.NumberAvailable >= desired && (onDelete || counters.UpdatedNumberScheduled >= desired)
	// Without the revisions, pods that a rollback took up again cannot be told from old ones.
	if hash == "" && r.counted && len(s.Revisions) == 0 && !onDelete && int32(len(filter(s.Pods, isActive))) == desired && len(r.current) < int(desired) {
		r.current, r.outdated = s.Pods, 0
	}
	if counters.CurrentNumberScheduled < desired || !onDelete && counters.UpdatedNumberScheduled < desired && len(r.current) == 0 {
		r.refusal = s.refusalEvent()
	}
	status := s.withOldPods(s.judgeReplicas(r), r.kept, len(r.kept), string(set.Spec.UpdateStrategy.Type))
	if desired == 0 {
		status.Findings = append(status.Findings, remark("NoNodes", "no node matches it, so it runs no pod", ""))
	}
	return status
}

// currentHash finds the revision that holds the DaemonSet's template. Its data is a patch of the DaemonSet.
func currentHash(set *appsv1.DaemonSet, revisions []*appsv1.ControllerRevision) string {
	var hash string
	var newest int64
	for _, revision := range revisions {
		var recorded appsv1.DaemonSet
		if revision.Revision >= newest && json.Unmarshal(revision.Data.Raw, &recorded) == nil &&
			equality.Semantic.DeepEqual(recorded.Spec.Template, set.Spec.Template) {
			hash, newest = revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], revision.Revision
		}
	}
	return hash
}
