package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// lostEndpoints returns a failure if the run leaves a Service without a ready endpoint while its pods are still there.
func (r *review) lostEndpoints(s *futureService) []serviceFailure {
	if s.served || r.Undoing || r.operatorBusy {
		return nil
	}
	headline := "it loses its last ready endpoint"
	stranded := r.strandedPod(s)
	if stranded == nil && r.Unresolved[s.id] {
		headline = "it still has no ready endpoint"
		stranded = r.closestPod(s)
	}
	if stranded == nil || r.awaitsPods(s, false) {
		return nil
	}
	// Pods that it selects may get ready, and new pods may get a label once they run.
	class := health.Certain
	if r.pending || len(s.routing.Pods) > 0 || r.anyCandidate(s, func(w *workloadChange) bool { return w.written }) {
		class = health.Blocked
	}
	selector := labels.Set(s.spec.Selector).String()
	why := fmt.Sprintf("it selects %s, but %s", selector, r.mismatch(s.spec.Selector, stranded))
	hint := "Make the Service's selector and the pods' labels agree. If it is meant to have no endpoints, use --wait=false."
	switch {
	case len(s.routing.Pods) > 0:
		why = fmt.Sprintf("none of the pods that it selects (%s) is ready", selector)
		hint = fmt.Sprintf("Switch it once they are. More: kubectl get pods -n %s -l %s", s.id.Namespace, selector)
	case s.pruned != manifest.ID{}:
		why = fmt.Sprintf("it selects %s, which matches only %s, and this run would prune that", selector, s.pruned.Short())
		hint = "Keep " + s.pruned.Short() + " in the release, or correct the selector."
	}
	finding := ownFinding(s.id, class, routing.ReasonNoEndpoints, headline+": "+why, hint)
	finding.Key = s.id.String() + "/" + finding.Reason
	finding.Cause = finding.Key
	return []serviceFailure{{finding, routing.WorkloadOf(stranded)}}
}

// strandedPod returns what becomes of a former endpoint that the run's own changes part from the Service, or nil.
// A pod that only stops being ready, or that someone else relabels or deletes, is not the run's doing.
func (r *review) strandedPod(s *futureService) *corev1.Pod {
	for _, pod := range s.formerEndpoints {
		selector := s.formerSpec.Selector
		if r.written[s.id] {
			selector = s.spec.Selector
		}
		// A Service whose pods had none of its ports had nothing to lose.
		hadPort := len(s.formerSpec.Ports) == 0 || slices.ContainsFunc(s.formerSpec.Ports, func(port corev1.ServicePort) bool {
			return leadsTo(port, []*corev1.Pod{pod})
		})
		// If this pod will go anyway, and the Service matches a workload without pods, then it is only scaled to zero.
		owner := routing.WorkloadOf(pod)
		replacedByIdle := (r.Leaving[owner] || owner.GroupKind() == kinds.Job) && len(s.routing.Templates) > 0
		if next := r.successorOf(pod); next != nil && hadPort && !replacedByIdle && !routing.Matches(selector, next.Labels) {
			return next
		}
	}
	return nil
}

// successorOf returns a pod from before the run with the run's changes and no others. It is nil if none takes its place.
func (r *review) successorOf(pod *corev1.Pod) *corev1.Pod {
	owner := routing.WorkloadOf(pod)
	w := r.workloads[owner]
	live, _ := r.view.ByUID(pod.UID).(*corev1.Pod)
	switch {
	case w != nil && w.scaledToZero:
		return nil
	case w != nil && w.replacesPods:
		return w.successorOf(pod)
	case live == nil || !podspec.IsActive(live):
		return nil
	case owner.GroupKind() == kinds.Pod && r.written[owner]:
		return live
	}
	return pod
}

// closestPod returns the pod that a Service is most likely meant for. It is nil if the Service may now be empty on
// purpose, because its workload is scaled to zero or the run removes one.
func (r *review) closestPod(s *futureService) *corev1.Pod {
	removesWorkload := slices.ContainsFunc(slices.Collect(maps.Keys(r.Leaving)), func(id manifest.ID) bool {
		return id.Namespace == r.namespace && id.GroupKind() != kinds.Service
	})
	if len(s.routing.Templates) > 0 || removesWorkload && s.pruned == (manifest.ID{}) {
		return nil
	}
	var closest *corev1.Pod
	best := -1
	for _, object := range r.view.List(kinds.Pod, r.namespace) {
		pod, ok := object.(*corev1.Pod)
		if !ok || !podspec.IsActive(pod) {
			continue
		}
		owner := routing.WorkloadOf(pod)
		if w := r.workloads[owner]; w != nil {
			pod = w.futureOf(pod)
		}
		if pod == nil {
			continue
		}
		score := count(r.inRun[owner])
		for key, wanted := range s.spec.Selector {
			value, has := pod.Labels[key]
			score += 2*count(has) + 4*count(has && value == wanted)
		}
		if score > best {
			closest, best = pod, score
		}
	}
	return closest
}

// mismatch says what a pod has in place of the labels that a selector wants.
func (r *review) mismatch(selector map[string]string, pod *corev1.Pod) string {
	owner := routing.WorkloadOf(pod)
	subject := "the pods of " + owner.Short() + " have "
	if w := r.workloads[owner]; w != nil && w.dropsLabelOrPort() {
		subject = "the new pods of " + owner.Short() + " have "
	} else if owner.GroupKind() == kinds.Pod {
		subject = owner.Short() + " has "
	}
	var differences []string
	lacksKey := false
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		switch value, has := pod.Labels[key]; {
		case !has:
			lacksKey = true
			differences = append(differences, fmt.Sprintf("no label %q", key))
		case value != selector[key]:
			differences = append(differences, key+"="+value)
		}
	}
	own := maps.Clone(pod.Labels)
	maps.DeleteFunc(own, func(key, _ string) bool { return slices.Contains(controllerLabels, key) })
	if lacksKey && len(own) > 0 {
		return fmt.Sprintf("%s%s (only %s)", subject, strings.Join(differences, " and "), labels.Set(own))
	}
	return subject + strings.Join(differences, " and ")
}
