package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// unknownPorts returns the named target ports that no pod will have, as failures or as warnings. Of a Service that is
// not the run's, only those count that the run takes away.
func (r *review) unknownPorts(s *futureService) (failures []serviceFailure, warnings []health.Finding) {
	ports := filter.Keep(s.spec.Ports, func(port corev1.ServicePort) bool { return !leadsTo(port, s.routing.Pods) })
	if len(ports) == 0 || len(s.routing.Pods) == 0 || r.operatorBusy || r.awaitsPods(s, true) {
		return nil, nil
	}
	for _, finding := range s.judge() {
		i := slices.IndexFunc(ports, func(port corev1.ServicePort) bool { return routing.PortKey(port) == finding.Key })
		if i < 0 {
			continue
		}
		culprit := r.tookPort(s, ports[i])
		if !r.inRun[s.id] && (r.Undoing || culprit == manifest.ID{} && !r.Unresolved[s.id]) {
			continue
		}
		if r.toleratesMissing(s, ports[i]) {
			finding.Class, finding.Severity = health.Waiting, health.SeverityWarning
			warnings = append(warnings, finding)
			continue
		}
		if !r.pending {
			finding.Class = health.Certain
		}
		if culprit != (manifest.ID{}) {
			finding.Hint = "The change to " + culprit.Short() + " takes the port away. " + finding.Hint
		} else if s.hasWorkingPort() {
			finding.Hint += " If the port is optional, apply once with --wait=false; later runs only warn of it."
		}
		finding.Key = s.id.String() + "/" + finding.Key
		finding.Cause = finding.Key
		failures = append(failures, serviceFailure{finding, culprit})
	}
	return failures, warnings
}

// toleratesMissing reports whether a port that no pod has is only a warning, because the run breaks nothing with it.
func (r *review) toleratesMissing(s *futureService, port corev1.ServicePort) bool {
	if r.Undoing {
		return s.hasWorkingPort()
	}
	if r.baseline == nil || r.Unresolved[s.id] || s.servedBefore(port) {
		return false
	}
	// A Job often shares the labels of an app, whose own pods may be elsewhere or scaled to zero.
	onlyJobs := !slices.ContainsFunc(s.routing.Pods, func(pod *corev1.Pod) bool { return routing.WorkloadOf(pod).GroupKind() != kinds.Job })
	// Under OnDelete, a partition or a pause, the pods get the template's port when someone replaces them.
	inTemplate := slices.ContainsFunc(s.routing.Pods, func(pod *corev1.Pod) bool {
		w := r.workloads[routing.WorkloadOf(pod)]
		return w != nil && routing.Declares(&w.after.Spec, port)
	})
	// Charts often name an optional port, such as one for metrics. That must not roll back every later deploy.
	missingBefore := len(s.formerPods) > 0 && slices.ContainsFunc(s.formerSpec.Ports, func(was corev1.ServicePort) bool {
		return routing.PortKey(was) == routing.PortKey(port)
	})
	// A new version of an operator adds a port to its pods in its own time, while their resource says that all is well.
	fromOperator := r.hasCustom && r.writesWorkload() && !slices.ContainsFunc(s.routing.Pods, func(pod *corev1.Pod) bool {
		return r.inRun[routing.WorkloadOf(pod)]
	})
	return onlyJobs || inTemplate || s.hasWorkingPort() && (missingBefore || fromOperator)
}

func (r *review) writesWorkload() bool {
	for _, w := range r.workloads {
		if w.written {
			return true
		}
	}
	return false
}

// leadsTo reports whether a Service's port reaches one of the pods. A number does so whether or not it is declared.
func leadsTo(port corev1.ServicePort, pods []*corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !routing.IsNamed(port) || routing.Declares(&pod.Spec, port) })
}

func (s *futureService) hasWorkingPort() bool {
	return slices.ContainsFunc(s.spec.Ports, func(port corev1.ServicePort) bool { return leadsTo(port, s.routing.Pods) })
}

// servedBefore reports whether the port, known by its number or by its target, reached a pod before the run.
func (s *futureService) servedBefore(port corev1.ServicePort) bool {
	return slices.ContainsFunc(s.formerSpec.Ports, func(was corev1.ServicePort) bool {
		return (was.Port == port.Port || routing.PortKey(was) == routing.PortKey(port)) && leadsTo(was, s.formerPods)
	})
}

// tookPort returns the workload or Pod whose change leaves a port without the endpoints that it had.
func (r *review) tookPort(s *futureService, port corev1.ServicePort) manifest.ID {
	for _, pod := range s.formerEndpoints {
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
