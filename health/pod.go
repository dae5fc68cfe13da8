package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/podspec"
)

func judgePod(s Snapshot, pod *corev1.Pod) Status {
	if pod.Status.Phase == corev1.PodSucceeded {
		return Status{State: Healthy, Message: "completed"}
	}
	status := progressing("starting", s.podFindings(pod)...)
	ended := false
	for i, finding := range status.Findings {
		if finding.Class == Crashing && pod.Spec.RestartPolicy == corev1.RestartPolicyNever && !isSidecar(pod, finding.Container) {
			status.Findings[i].Class = Certain
			status.Findings[i].Final = true
			status.Message = "failed" // The pod's phase follows a moment later.
			ended = true
		}
	}
	switch {
	case pod.Status.Phase == corev1.PodFailed:
		status.Message = "failed"
		if len(status.Findings) == 0 {
			status.Findings = []Finding{ofPod(pod, newFinding(Certain, "PodFailed", "the pod failed", pod.Status.Message))}
		}
		for i := range status.Findings {
			status.Findings[i].Class = Certain
			status.Findings[i].Final = true
		}
	case runsToCompletion(pod):
		if pod.Status.Phase == corev1.PodRunning && !ended {
			status.Message = fmt.Sprintf("running; with restartPolicy %s it is expected to finish", pod.Spec.RestartPolicy)
		}
	default:
		status.Containers = s.containersOf(pod)
		if podspec.IsReady(pod) && len(status.Findings) == 0 {
			status.State, status.Message = Healthy, "ready"
		}
	}
	return status
}

// runsToCompletion reports whether a pod is expected to finish: its restartPolicy is not Always, and it has no port
// or probe that would show it to be a server.
func runsToCompletion(pod *corev1.Pod) bool {
	serves := func(c corev1.Container) bool {
		return len(c.Ports) > 0 || c.ReadinessProbe != nil || c.LivenessProbe != nil
	}
	return !restartsAlways(pod) && !slices.ContainsFunc(pod.Spec.Containers, serves)
}

func restartsAlways(pod *corev1.Pod) bool {
	return cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways
}

func isSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	})
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func ofPod(pod *corev1.Pod, f Finding) Finding {
	f.Source = pod
	f.Key = string(pod.UID) + "//" + f.Reason + f.Key
	return f
}

func (s Snapshot) containersOf(pod *corev1.Pod) []Container {
	var containers []Container
	for _, c := range s.containers(pod) {
		container := Container{
			Key: c.key(), Pod: pod.Name, Name: c.spec.Name, Restarts: c.status.RestartCount, PodCreated: pod.CreationTimestamp.Time,
		}
		if running := c.status.State.Running; running != nil && !c.isPlainInit() {
			container.Started = running.StartedAt.Time
			container.Ready = c.status.Ready
			container.LastCrash = c.lastCrash()
			sinceStart := c.events.since(container.Started.Add(-time.Second)).withReason("Started", "Unhealthy")
			// A simulated node starts no real container, and sends no event.
			container.EventsBehind = !s.EventsUnknown && c.status.ContainerID != "" && len(sinceStart) == 0
			if event, gap := c.livenessFailure(); event != nil {
				container.ProbeFailed, container.ProbeGap = lastSeen(event), gap
			}
		}
		containers = append(containers, container)
	}
	return containers
}

func (s Snapshot) podFindings(pod *corev1.Pod) []Finding {
	if finding, ok := disruption(pod); ok {
		return []Finding{finding}
	}
	var findings []Finding
	for _, c := range s.containers(pod) {
		if finding, ok := c.finding(); ok {
			finding.Source, finding.Container = pod, c.spec.Name
			finding.Events = c.events.evidence(finding)
			findings = append(findings, finding)
		}
	}
	if len(findings) > 0 || podspec.IsFinished(pod) {
		return findings
	}
	for _, finding := range s.podLevelFindings(pod) {
		findings = append(findings, ofPod(pod, finding))
	}
	return findings
}

// disruption finds a pod that the cluster ended. Its containers' exits then say nothing about the app.
func disruption(pod *corev1.Pod) (Finding, bool) {
	target := podCondition(pod, corev1.DisruptionTarget)
	var finding Finding
	switch {
	case pod.Status.Reason == "Evicted":
		finding = newFinding(Waiting, "Evicted", "a pod was evicted", pod.Status.Message)
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		finding = newFinding(Waiting, pod.Status.Reason, "a pod was ended by its node", pod.Status.Message)
		finding.detail = pod.Status.Reason
	case target.Status != corev1.ConditionTrue || podspec.IsActive(pod):
		return Finding{}, false
	case strings.HasPrefix(target.Reason, "Preemption"):
		finding = newFinding(Waiting, "Preempted", "a pod was preempted", target.Message)
	default:
		finding = newFinding(Waiting, "Evicted", "a pod was evicted", target.Message)
	}
	return ofPod(pod, finding.withHint("Check the pod's requests, limits and priority, and the state of its node.")), true
}

// podLevelFindings finds what holds up a pod whose containers have nothing to report.
func (s Snapshot) podLevelFindings(pod *corev1.Pod) []Finding {
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		why, _, _ := strings.Cut(scheduled.Message, " preemption: ")
		why = strings.TrimSuffix(why, " no new claims to deallocate,")
		finding := newFinding(Waiting, cmp.Or(scheduled.Reason, "Unschedulable"), "a pod cannot be scheduled", why)
		return []Finding{finding.withHint("Check the pod's node selector, affinity, tolerations, requests and claims against the nodes.")}
	}
	if s.awaitsSandbox(pod) {
		return s.sandboxFindings(pod)
	}
	if podCondition(pod, corev1.ContainersReady).Status != corev1.ConditionTrue || podspec.IsReady(pod) {
		return nil
	}
	ready := podCondition(pod, corev1.PodReady)
	return []Finding{newFinding(Waiting, cmp.Or(ready.Reason, "NotReady"), "a pod is not ready although its containers are", ready.Message)}
}

// awaitsSandbox reports whether the node is still setting up the pod's volumes and network. Only then do the events
// about those count, because no later event says that such a problem is over.
func (s Snapshot) awaitsSandbox(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending &&
		podCondition(pod, corev1.PodReadyToStartContainers).Status != corev1.ConditionTrue &&
		len(events(s.Events[pod.UID]).withReason("Pulling", "Pulled", "Created", "Started")) == 0
}

func (s Snapshot) sandboxFindings(pod *corev1.Pod) []Finding {
	all := events(s.Events[pod.UID])
	var findings []Finding
	for _, event := range all.withReason("FailedMount") {
		finding := newFinding(Blocked, "FailedMount", "a volume cannot be mounted", event.Message)
		if finding.needVolumeSource(pod) {
			finding.Key = finding.Needs.String() + "/" + finding.NeedsKey
			findings = append(findings, finding)
		}
	}
	if len(findings) > 0 {
		return findings
	}
	event := all.withReason("FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady").latest()
	if event == nil {
		return nil
	}
	return []Finding{newFinding(Waiting, event.Reason, "a pod cannot be set up on its node", event.Message)}
}
