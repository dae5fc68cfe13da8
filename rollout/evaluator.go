package rollout

import (
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
)

// A problem gets grace while it may be caused by another object that is not up yet. For example, an app may crash
// while its database is still starting. Once the database is ready, the crashes count.
const (
	// graceLimit is the longest that a problem gets grace.
	graceLimit = 90 * time.Second
	// graceLinger is how long an object still counts as starting once it is up. It covers the time that the news
	// of a container's start takes to reach us, and the time that a ready pod takes to get traffic.
	graceLinger = 2 * time.Second
	// configLag is how long after a change a container may still start with its old configuration: the kubelet
	// reads ConfigMaps and Secrets from a cache, and does so before it creates the container.
	configLag = 10 * time.Second
)

// evaluator applies a Policy to the health of objects over time, and gives each object a verdict.
// It does no I/O, and reads no clock: its caller passes the time.
type evaluator struct {
	policy Policy
	// began is the start of the run by the cluster's clock. All other times are by the local clock.
	began   time.Time
	objects []*objectState
	// writing is set while the caller may still write more objects.
	writing bool
	// baking is set once all objects have been healthy. Nothing is starting any more that could excuse a problem.
	baking bool
}

// evaluate updates the verdict of each object that is not concluded.
func (e *evaluator) evaluate(now time.Time) {
	changed, starting := 0, 0
	for _, s := range e.objects {
		if !s.concluded && s.isStarting() {
			s.startingUntil = now.Add(graceLinger)
		}
		// A concluded object counts as changed too: a ConfigMap of an earlier phase may repair a pod of this one.
		changed += count(s.changed)
		starting += count(now.Before(s.startingUntil))
	}
	recovering := 0
	for _, s := range e.objects {
		if s.concluded {
			continue
		}
		s.othersChanged = changed > count(s.changed)
		othersStarting := starting > count(now.Before(s.startingUntil)) || now.Before(s.childStartingUntil)
		e.grantGrace(s, othersStarting && !e.baking, now)
		s.recovering = e.mayRecover(s, now)
		recovering += count(s.recovering)
	}
	for _, s := range e.objects {
		if !s.concluded {
			othersRecovering := recovering > count(s.recovering) && !e.baking
			e.decide(s, othersRecovering, now)
		}
	}
}

// grantGrace discounts the time and the failed starts so far of each problem that another object may yet solve:
// one that is still starting, or one that the caller has yet to write.
func (e *evaluator) grantGrace(s *objectState, othersStarting bool, now time.Time) {
	for _, finding := range s.status.Findings {
		history := s.problems[finding.Key]
		dependencyMayCome := othersStarting || e.writing && !history.predatesRun
		switch {
		case history.qualifiesForGrace(finding, now) && dependencyMayCome:
			startsSoFar := finding.Failures + int32(count(finding.Restarted))
			delete(s.crashedWhenUp, finding.Key)
			history.lastGrace = now
			history.startsInGrace = max(history.startsInGrace, startsSoFar)
		case finding.Reason == health.ReasonRefused && finding.Class == health.Waiting:
			// The quota is full, but old pods are about to give their share back.
			history.lastGrace = now
		}
	}
}

// mayRecover reports whether others may depend on an object that has a serious problem, but is still within the policy.
func (e *evaluator) mayRecover(s *objectState, now time.Time) bool {
	exceedsPolicy := func(finding health.Finding) bool { return e.exceedsPolicy(s, finding, now) }
	return s.canBeDependency && s.hasSeriousProblem() && !slices.ContainsFunc(s.status.Findings, exceedsPolicy)
}

// exceedsPolicy reports whether a problem cannot pass, or has used up Policy.MaxRestarts or Policy.Patience.
func (e *evaluator) exceedsPolicy(s *objectState, finding health.Finding, now time.Time) bool {
	history := s.problems[finding.Key]
	class := finding.Class
	if class == health.Certain && history.predatesRun && finding.Reason == "ErrImagePull" {
		class = health.Blocked // The image may have been pushed since the kubelet last tried.
	}
	switch class {
	case health.Certain:
		return !s.getsAnotherStart(finding)
	case health.Crashing:
		if s.crashedWhenUp[finding.Key] {
			return true
		}
		failedAfterGrace := history.failuresSince(finding, history.lastGrace) > history.startsInGrace
		tooManyRestarts := int(finding.Failures-s.restartsBefore[finding.Key]) > e.policy.MaxRestarts
		return failedAfterGrace && tooManyRestarts && !s.getsAnotherStart(finding)
	case health.Blocked:
		patience := e.policy.Patience
		if awaitsController(finding) && !history.lastGrace.IsZero() {
			// The controller's back-off doubles, so its next try can be as far away as the problem has lasted.
			patience += history.lastGrace.Sub(history.firstSeen)
		}
		inGrace := history.lastGrace.Equal(now)
		return !inGrace && now.Sub(later(history.blockedSince, history.lastGrace)) >= patience
	}
	return false
}

// awaitsController reports whether a problem ends only when a controller tries again: a refused pod, or an error in a
// custom resource's status. An ExternalSecret, for one, does not notice that its store has become ready.
func awaitsController(finding health.Finding) bool {
	return finding.Reason == health.ReasonRefused || health.IsCustom(finding.Object.GroupKind()) && isOwnProblem(finding)
}

// decide sets an object's verdict.
//
// While another object has a problem but may still recover, this one's failure is put off. Its restarts and its time
// go on counting, and are discounted only if the other does recover. So two objects that both crash do both fail.
func (e *evaluator) decide(s *objectState, othersRecovering bool, now time.Time) {
	s.verdict = Progressing
	s.fatal = nil
	s.statusMayBeStale = now.Before(s.trustStatusAt)
	if s.statusMayBeStale {
		return
	}
	for _, finding := range s.status.Findings {
		history := s.problems[finding.Key]
		putOff := othersRecovering && history.qualifiesForGrace(finding, now)
		if e.exceedsPolicy(s, finding, now) && !putOff {
			s.fatal = append(s.fatal, finding)
		}
		if finding.Reason == health.ReasonOverdue && e.progressDeadlineCounts(s, history, now) {
			s.verdict = Timeout
		}
	}
	settled := (s.status.State == health.Healthy || s.status.State == health.Suspended) && !now.Before(s.settledAt)
	switch {
	case len(s.fatal) > 0:
		s.verdict = Failed
	case settled, s.unchecked:
		s.verdict = Healthy
	}
}

// progressDeadlineCounts is false for a Deployment whose deadline passed before the run, because that says nothing
// about what the run changed. If the run changed nothing, it counts once Policy.Patience is over.
func (e *evaluator) progressDeadlineCounts(s *objectState, history *problemHistory, now time.Time) bool {
	nothingChanged := !s.changed && !s.othersChanged
	return !history.predatesRun || nothingChanged && now.Sub(history.firstSeen) >= e.policy.Patience
}

var verdictsBestFirst = []Verdict{Healthy, Progressing, Timeout, Failed}

// worse returns the verdict of two objects together.
func worse(a, b Verdict) Verdict {
	if slices.Index(verdictsBestFirst, a) > slices.Index(verdictsBestFirst, b) {
		return a
	}
	return b
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
