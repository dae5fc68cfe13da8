package health

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

func judgeDaemonSet(s Snapshot, set *appsv1.DaemonSet) Status {
	counters := set.Status
	desired := counters.DesiredNumberScheduled
	onDelete := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	if counters.ObservedGeneration < set.Generation {
		// On older clusters, the controller writes no status while it cannot create pods.
		if refusal := s.refusalEvent(); refusal.why != "" {
			return progressing("waiting for its controller", s.refused(refusal, len(s.Pods)))
		}
		return unobserved()
	}
	r := replicas{desired: desired, ready: counters.NumberReady}
	hash := currentHash(set, s.Revisions)
	generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]
	for _, pod := range s.Pods {
		switch {
		case hash != "" && pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == hash,
			generation != "" && pod.Labels["pod-template-generation"] == generation:
			r.current = append(r.current, pod)
		case onDelete:
			r.kept = append(r.kept, pod)
		case podspec.IsActive(pod):
			r.outdated++
		}
	}
	r.doneByCounters = counters.NumberAvailable >= desired && (onDelete || counters.UpdatedNumberScheduled >= desired)
	// If the ControllerRevisions cannot be read, a pod that a rollback has made current again looks like an old one.
	// The counters are trusted then, provided that the number of pods is right.
	revisionsUnknown := hash == "" && len(s.Revisions) == 0
	looksComplete := r.doneByCounters && int32(len(filter(s.Pods, podspec.IsActive))) == desired
	if revisionsUnknown && looksComplete && !onDelete && len(r.current) < int(desired) {
		r.current = s.Pods
		r.outdated = 0
	}
	noNewPodYet := !onDelete && counters.UpdatedNumberScheduled < desired && len(r.current) == 0
	if counters.CurrentNumberScheduled < desired || noNewPodYet {
		r.refusal = s.refusalEvent()
	}
	status := s.withOldPods(s.judgeReplicas(r), r.kept, len(r.kept), string(set.Spec.UpdateStrategy.Type))
	if desired == 0 {
		status.Findings = append(status.Findings, newWarning("NoNodes", "no node matches it, so it runs no pod", ""))
	}
	return status
}

// currentHash returns the hash of the ControllerRevision that holds the DaemonSet's template.
// A revision's data is a patch of the DaemonSet, and so decodes as one.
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
