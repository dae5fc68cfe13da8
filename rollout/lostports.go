package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// unknownPorts returns the named target ports that no pod will have. Of a Service that is not the run's, only those
// count that the run takes away.
func (r *review) unknownPorts(s *futureService) []serviceFailure {
	lacks := func(port corev1.ServicePort) bool {
		declares := func(pod *corev1.Pod) bool { return routing.Declares(&pod.Spec, port) }
		return routing.IsNamed(port) && !slices.ContainsFunc(s.routing.Pods, declares)
	}
	ports := filter.Keep(s.spec.Ports, lacks)
	if len(ports) == 0 || len(s.routing.Pods) == 0 || r.operatorBusy || r.awaitsPods(s, true) {
		return nil
	}
	var failures []serviceFailure
	for _, finding := range s.judge() {
		i := slices.IndexFunc(ports, func(port corev1.ServicePort) bool { return routing.PortKey(port) == finding.Key })
		if i < 0 {
			continue
		}
		culprit := r.tookPort(s, ports[i])
		if !r.inRun[s.id] && (r.Undoing || culprit == manifest.ID{} && !r.Unresolved[s.id]) {
			continue
		}
		if !r.pending {
			finding.Class = health.Certain
		}
		if culprit != (manifest.ID{}) {
			finding.Hint = "The change to " + culprit.Short() + " takes the port away. " + finding.Hint
		}
		finding.Key = s.id.String() + "/" + finding.Key
		finding.Cause = finding.Key
		failures = append(failures, serviceFailure{finding, culprit})
	}
	return failures
}

// tookPort returns the workload or Pod whose change leaves a port without the endpoints that it had.
func (r *review) tookPort(s *futureService, port corev1.ServicePort) manifest.ID {
	for _, pod := range s.former {
		next := r.successorOf(pod)
		if next == nil || !routing.Declares(&pod.Spec, port) {
			continue
		}
		if !routing.Declares(&next.Spec, port) || !routing.Matches(s.formerSpec.Selector, next.Labels) {
			return routing.WorkloadOf(pod)
		}
	}
	return manifest.ID{}
}
