package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
)

// Policy.MaxRestarts forgives failed starts. A container that has come up and then crashes did not fail to start, so its
// first crash is certain. That holds throughout a bake, and while a container waits out a long Policy.Settle.

// noteCrashesWhenUp compares an object's new status with the runs that were seen before it.
func (e *evaluator) noteCrashesWhenUp(s *objectState, now time.Time) {
	for _, container := range s.status.Containers {
		run := s.runs[container.Key]
		isCrash := func(finding health.Finding) bool { return finding.Key == container.Key && finding.Failures > 0 }
		i := slices.IndexFunc(s.status.Findings, isCrash)
		failures := container.Restarts
		if i >= 0 {
			failures = s.status.Findings[i].Failures
		}
		if run != nil && !run.ended && failures > run.restarts {
			run.ended = true
			if e.baking || e.wasUpAndSettling(s, container, run, now) {
				s.crashedWhenUp[container.Key] = true
			}
		}
		// A pod that is added during a bake may crash before it is ever seen to run.
		if e.baking && i >= 0 && s.problems[container.Key] == nil {
			s.crashedWhenUp[container.Key] = true
		}
		// The kubelet restarts a container at once after its first crash, and a long run that ends so is no finding.
		if s.crashedWhenUp[container.Key] && i < 0 && container.LastCrash != nil {
			s.status.Findings = append(s.status.Findings, *container.LastCrash)
		}
	}
}

// wasUpAndSettling takes a container for up once the default policy would have: it got ready, and has run for DefaultSettle.
// A user who raises Policy.MaxRestarts wants more crashes forgiven, and not fewer.
func (e *evaluator) wasUpAndSettling(s *objectState, container health.Container, run *containerRun, now time.Time) bool {
	if history := s.problems[container.Key]; history != nil && history.predatesRun {
		return false
	}
	wasUp := run.wasReady && now.Sub(run.firstSeen) >= DefaultSettle
	settling := !run.hasSettleTime || now.Before(run.settledAt)
	return wasUp && settling && e.policy.Settle > DefaultSettle && e.policy.MaxRestarts <= DefaultMaxRestarts
}

// blockLostReadiness makes a container or a custom resource that was ready, and is no longer, a problem that Policy.Patience
// ends. It would otherwise count as still starting. A resource may be unready for as long as one of its pods is being replaced.
func (s *objectState) blockLostReadiness() {
	// An init container is never ready, so a pod counts as starting only while none of its containers is.
	hasReady := map[string]bool{}
	for _, container := range s.status.Containers {
		hasReady[container.Pod] = hasReady[container.Pod] || container.Ready
	}
	allReady := !slices.Contains(slices.Collect(maps.Values(hasReady)), false)
	for i, finding := range s.status.Findings {
		wasReady := func(container health.Container) bool {
			run := s.runs[container.Key]
			return container.Pod == finding.Pod && container.Name == finding.Container && run != nil && run.wasReady
		}
		isOwnStatus := health.IsCustom(finding.Object.GroupKind()) && finding.Child.Name == ""
		isLost := isOwnStatus && allReady || slices.ContainsFunc(s.status.Containers, wasReady)
		if isLost && finding.Class == health.Waiting && isError(finding.Problem) {
			s.status.Findings[i].Class = health.Blocked
		}
	}
}
