package rollout

import (
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
)

const (
	// graceLimit bounds how long one object's trouble is put down to another that is still starting.
	graceLimit = 90 * time.Second
	// graceLinger covers the time that a container's start takes to reach us, and a ready pod to get traffic.
	graceLinger = 2 * time.Second
	// configLag is how long after a change a container may still start with its old configuration: the kubelet
	// reads that from a cache, and before it creates the container.
	configLag = 10 * time.Second
)

// referee turns a series of judgements into a verdict. It does no I/O, and is told the time.
type referee struct {
	policy Policy
	// began is the start of the run by the cluster's clock. All other times are by ours.
	began    time.Time
	subjects []*subject
	// writing holds while more objects may come.
	writing bool
}

// standing is where an object stands in the run.
type standing int

const (
	underWay standing = iota
	arrived
	overdue
	lost
)

// rule updates each subject's standing, and returns the verdict so far.
func (r *referee) rule(now time.Time) Verdict {
	changed, starting := 0, 0
	for _, s := range r.subjects {
		if s.isStarting() {
			s.startingUntil = now.Add(graceLinger)
		}
		changed += count(s.changed)
		starting += count(now.Before(s.startingUntil))
	}
	recovering := 0
	for _, s := range r.subjects {
		s.othersChanged = changed > count(s.changed)
		r.excuse(s, starting > count(now.Before(s.startingUntil)), now)
		s.recovering = s.provides && s.troubled() && !slices.ContainsFunc(s.status.Findings, func(f health.Finding) bool { return r.exhausted(s, f, now) })
		recovering += count(s.recovering)
	}
	var standings [lost + 1]int
	for _, s := range r.subjects {
		r.decide(s, recovering > count(s.recovering), now)
		standings[s.standing]++
	}
	switch {
	case standings[lost] > 0:
		return Failed
	case standings[overdue] > 0:
		return Timeout
	case standings[underWay] > 0:
		return Progressing
	}
	return Healthy
}

// excuse forgives what has happened so far, if it may be for want of an object that is still starting.
func (r *referee) excuse(s *subject, othersStarting bool, now time.Time) {
	for _, finding := range s.status.Findings {
		t := s.troubles[finding.Key]
		if t.mayWait(finding, now) && (othersStarting || r.writing && !t.old) {
			t.excused, t.forgiven = now, max(t.forgiven, finding.Failures+int32(count(finding.Restarted)))
		} else if finding.Reason == health.ReasonRefused && finding.Class == health.Waiting {
			t.excused = now
		}
	}
}

// exhausted reports whether a problem has used up its restarts or its patience.
func (r *referee) exhausted(s *subject, finding health.Finding, now time.Time) bool {
	t := s.troubles[finding.Key]
	// A container that was failing before the run gets to try what the run changed, and to finish a try under way.
	owedAStart := t.old && !finding.Final && finding.Failures > 0 &&
		(s.othersChanged && t.counted(finding, t.first.Add(configLag)) <= t.failuresAtFirst || finding.Restarted && finding.Failures <= t.failuresAtFirst)
	class := finding.Class
	if class == health.Certain && t.old && finding.Reason == "ErrImagePull" {
		class = health.Blocked // the image may have been pushed since
	}
	switch class {
	case health.Certain:
		return !owedAStart
	case health.Crashing:
		return !owedAStart && t.counted(finding, t.excused) > t.forgiven && int(finding.Failures-s.baselines[finding.Key]) > r.policy.MaxRestarts
	case health.Blocked:
		patience := r.policy.Patience
		if finding.Reason == health.ReasonRefused && !t.excused.IsZero() {
			patience += t.excused.Sub(t.first) // the controller's delay doubles, so its next try can be that far away
		}
		return now.Sub(later(t.blocked, t.excused)) >= patience && !t.excused.Equal(now)
	}
	return false
}

// decide sets a subject's standing. Another object that is in trouble but may still recover defers a failure and
// forgives nothing: only its recovery does. So two objects that both crash cannot excuse each other.
func (r *referee) decide(s *subject, othersRecovering bool, now time.Time) {
	s.standing, s.fatal = underWay, nil
	for _, finding := range s.status.Findings {
		t := s.troubles[finding.Key]
		if r.exhausted(s, finding, now) && (!othersRecovering || !t.mayWait(finding, now)) {
			s.fatal = append(s.fatal, finding)
		}
		// A deadline that passed before the run says nothing about what the run changed.
		if finding.Reason == health.ReasonOverdue && (!t.old || !s.changed && !s.othersChanged && now.Sub(t.first) >= r.policy.Patience) {
			s.standing = overdue
		}
	}
	switch state := s.status.State; {
	case now.Before(s.doubtedUntil):
		s.standing, s.fatal = underWay, nil
	case len(s.fatal) > 0:
		s.standing = lost
	case state == health.Suspended, s.unjudged, state == health.Healthy && !now.Before(s.settledAt):
		s.standing = arrived
	}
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
