package rollout

import (
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
)

// objectState is what the evaluator knows of one object. The tracker sets the first group of fields,
// observe the second, and evaluate the third.
type objectState struct {
	// changed is set if this run wrote something new to the object.
	changed bool
	// canBeDependency is set for the kinds that others can be waiting for: those that run pods, and custom resources.
	canBeDependency bool
	// unchecked is set if the object's health cannot be read, and the verdict can do without it.
	unchecked bool
	// trustStatusAt is when a status that may be from before the change starts to count.
	trustStatusAt time.Time
	// childStartingUntil is the time until which a custom resource's problems get grace, because one of its own children is starting.
	childStartingUntil time.Time
	// concluded is set once the object has had its verdict. It then keeps its state, and is not judged again.
	concluded bool

	status health.Status
	// problems are keyed by Finding.Key.
	problems map[string]*problemHistory
	// restartsBefore holds the restarts that each container had behind it when it was first seen, which do not count.
	restartsBefore map[string]int32
	// runs holds the latest run of each container.
	runs map[string]*containerRun
	// crashedWhenUp holds the containers that crashed after they had come up, which is not forgiven.
	crashedWhenUp map[string]bool
	// settledAt is when every container will have stayed up for long enough.
	settledAt time.Time

	// startingUntil is the time until which the problems of other objects get grace for the sake of this one.
	startingUntil time.Time
	// othersChanged is set if this run wrote something new to another object.
	othersChanged bool
	// recovering is set while the object has a serious problem that is still within the policy.
	recovering bool
	// statusMayBeStale is set until trustStatusAt.
	statusMayBeStale bool
	verdict          Verdict
	// fatal holds the findings that make the verdict Failed.
	fatal []health.Finding
}

// problemHistory is what one problem has done over time.
type problemHistory struct {
	firstSeen time.Time
	// blockedSince is when its class was first Blocked or worse.
	blockedSince time.Time
	// predatesRun is set if the problem was there before the run began.
	predatesRun bool
	// failuresAtFirst counts the container's failed starts at firstSeen.
	failuresAtFirst int32
	// lastStart is when the container's latest failed run began, by the local clock, if that is known.
	lastStart time.Time
	// lastGrace is when the problem last got grace, and startsInGrace how often the container had started by then.
	lastGrace     time.Time
	startsInGrace int32
}

// qualifiesForGrace reports whether the problem may pass once another object is up, and is not too old for that.
func (h *problemHistory) qualifiesForGrace(finding health.Finding, now time.Time) bool {
	return finding.Dependent && finding.Class != health.Certain && now.Sub(h.firstSeen) < graceLimit
}

// failuresSince returns the container's count of failed starts, less the latest one if that began before a moment.
// A slow node can report such a start after the moment. Its clock may also be wrong, so only one start is left out.
func (h *problemHistory) failuresSince(finding health.Finding, moment time.Time) int32 {
	beganBefore := !h.lastStart.IsZero() && h.lastStart.Before(moment)
	return finding.Failures - int32(count(beganBefore))
}

// getsAnotherStart reports whether a container that was already failing before the run may start once more before it
// counts. It may if it has not yet tried what the run changed in other objects, such as its ConfigMap, or is trying now.
func (s *objectState) getsAnotherStart(finding health.Finding) bool {
	history := s.problems[finding.Key]
	if !history.predatesRun || finding.Final || finding.Failures <= 0 {
		return false
	}
	failedWithNewConfig := history.failuresSince(finding, history.firstSeen.Add(configLag)) > history.failuresAtFirst
	isTryingNow := finding.Restarted && finding.Failures <= history.failuresAtFirst
	return s.othersChanged && !failedWithNewConfig || isTryingNow
}

// hasSeriousProblem reports whether a problem is of the class Blocked or worse.
func (s *objectState) hasSeriousProblem() bool {
	return slices.ContainsFunc(s.status.Findings, isSerious)
}

func isSerious(finding health.Finding) bool { return finding.Class >= health.Blocked }

func (s *objectState) isStarting() bool {
	return s.canBeDependency && s.status.State == health.Progressing && !s.hasSeriousProblem()
}

// observe records an object's new status. now and clusterNow are the same moment, by the local clock and by the cluster's.
func (e *evaluator) observe(s *objectState, status health.Status, now, clusterNow time.Time) {
	hadSeriousProblem := s.hasSeriousProblem()
	s.status = status
	e.noteCrashesWhenUp(s, now)
	if e.baking {
		s.blockLostReadiness()
	}
	if s.canBeDependency && hadSeriousProblem && !s.hasSeriousProblem() {
		s.startingUntil = now.Add(graceLinger)
	}
	e.observeProblems(s, now, clusterNow)
	e.observeContainers(s, now, clusterNow)
}

func (e *evaluator) observeProblems(s *objectState, now, clusterNow time.Time) {
	problems := make(map[string]*problemHistory, len(s.status.Findings))
	// All crashes of a container are one problem, so its history is kept while the container runs between them.
	for _, container := range s.status.Containers {
		if history := s.problems[container.Key]; history != nil {
			problems[container.Key] = history
		}
	}
	for _, finding := range s.status.Findings {
		history := s.problems[finding.Key]
		if history == nil {
			_, seenBefore := s.restartsBefore[finding.Key]
			history = &problemHistory{firstSeen: now, failuresAtFirst: finding.Failures}
			history.predatesRun = !seenBefore && !finding.Since.IsZero() && e.predatesRun(finding.Since)
		}
		if isSerious(finding) && history.blockedSince.IsZero() {
			history.blockedSince = now
		}
		if !finding.Started.IsZero() {
			history.lastStart = now.Add(finding.Started.Sub(clusterNow))
		}
		problems[finding.Key] = history
	}
	s.problems = problems
}

// predatesRun takes one of the cluster's timestamps, which are truncated to the second.
func (e *evaluator) predatesRun(timestamp time.Time) bool {
	return timestamp.Before(e.began.Truncate(time.Second))
}

func (e *evaluator) observeContainers(s *objectState, now, clusterNow time.Time) {
	crashes := map[string]health.Finding{}
	for _, finding := range s.status.Findings {
		if finding.Failures > 0 {
			crashes[finding.Key] = finding
		}
	}
	if s.restartsBefore == nil {
		s.restartsBefore = map[string]int32{}
		s.crashedWhenUp = map[string]bool{}
	}
	if s.runs == nil {
		s.runs = map[string]*containerRun{}
	}
	s.settledAt = time.Time{}
	for _, container := range s.status.Containers {
		_, seenBefore := s.restartsBefore[container.Key]
		crash, crashed := crashes[container.Key]
		switch {
		case seenBefore:
		case !crashed:
			s.restartsBefore[container.Key] = container.Restarts
		case !crash.Looping:
			s.restartsBefore[container.Key] = crash.Failures - 1 // It had run for long, so only this crash counts.
		default:
			s.restartsBefore[container.Key] = 0 // It is in a crash loop, so every restart counts.
		}
		if container.Started.IsZero() {
			continue
		}
		run := s.runs[container.Key]
		if run == nil || run.restarts != container.Restarts {
			run = e.newRun(container, !seenBefore, now, clusterNow)
			s.runs[container.Key] = run
		}
		run.wasReady = run.wasReady || container.Ready
		s.settledAt = later(s.settledAt, run.settlesAt(container, e.policy.Settle, now, clusterNow))
	}
}
