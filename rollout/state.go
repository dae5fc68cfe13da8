package rollout

import (
	"slices"
	"time"

	"github.com/landfall-dev/landfall/health"
)

// subject is what the referee remembers of one object.
type subject struct {
	// changed is set if this run wrote something new to it.
	changed bool
	// provides is set for the kinds that others can be waiting for: those that run pods, and custom resources.
	provides bool
	// unjudged is set if its health cannot be read, and the verdict can do without it.
	unjudged bool
	// doubtedUntil is when a status that may predate the change starts to count.
	doubtedUntil time.Time

	status   health.Status
	troubles map[string]*trouble
	// baselines hold the restarts that a container had behind it when we first saw it stable.
	baselines map[string]int32
	runs      map[string]*run
	settledAt time.Time

	startingUntil time.Time
	othersChanged bool
	recovering    bool
	standing      standing
	fatal         []health.Finding
}

// trouble is the history of one finding.
type trouble struct {
	first, blocked time.Time
	// old is set if it was there before the run.
	old             bool
	failuresAtFirst int32
	// started is when the latest failed run began, by our clock, if that is known.
	started time.Time
	// excused is when it was last put down to another object, and forgiven how many starts had begun by then.
	excused  time.Time
	forgiven int32
}

func (t *trouble) mayWait(finding health.Finding, now time.Time) bool {
	return finding.Dependent && finding.Class != health.Certain && now.Sub(t.first) < graceLimit
}

// counted returns the failed starts that tell against a container, given that one begun before a moment does not.
// A slow node reports such a start late. Its clock may also be wrong, so it buys one start at most.
func (t *trouble) counted(finding health.Finding, moment time.Time) int32 {
	return finding.Failures - int32(count(!t.started.IsZero() && t.started.Before(moment)))
}

func (s *subject) troubled() bool {
	return slices.ContainsFunc(s.status.Findings, func(f health.Finding) bool { return f.Class >= health.Blocked })
}

func (s *subject) isStarting() bool {
	return s.provides && s.status.State == health.Progressing && !s.troubled()
}

// observe records a new judgement, made at now, which the cluster's clock calls clusterNow.
func (r *referee) observe(s *subject, status health.Status, now, clusterNow time.Time) {
	wasTroubled := s.troubled()
	s.status = status
	if s.provides && wasTroubled && !s.troubled() {
		s.startingUntil = now.Add(graceLinger)
	}
	r.observeTroubles(s, now, clusterNow)
	r.observeContainers(s, now, clusterNow)
}

func (r *referee) observeTroubles(s *subject, now, clusterNow time.Time) {
	troubles := make(map[string]*trouble, len(s.status.Findings))
	// A container's crashes are one trouble, however long it runs between them.
	for _, container := range s.status.Containers {
		if t := s.troubles[container.Key]; t != nil {
			troubles[container.Key] = t
		}
	}
	for _, finding := range s.status.Findings {
		t := s.troubles[finding.Key]
		if t == nil {
			_, seenWell := s.baselines[finding.Key]
			t = &trouble{first: now, failuresAtFirst: finding.Failures}
			t.old = !seenWell && !finding.Since.IsZero() && r.predates(finding.Since)
		}
		if finding.Class >= health.Blocked && t.blocked.IsZero() {
			t.blocked = now
		}
		if !finding.Started.IsZero() {
			t.started = now.Add(finding.Started.Sub(clusterNow))
		}
		troubles[finding.Key] = t
	}
	s.troubles = troubles
}

// The cluster's timestamps are cut to the second.
func (r *referee) predates(timestamp time.Time) bool {
	return timestamp.Before(r.began.Truncate(time.Second))
}

func (r *referee) observeContainers(s *subject, now, clusterNow time.Time) {
	crashes := map[string]health.Finding{}
	for _, finding := range s.status.Findings {
		if finding.Failures > 0 {
			crashes[finding.Key] = finding
		}
	}
	if s.baselines == nil {
		s.baselines, s.runs = map[string]int32{}, map[string]*run{}
	}
	s.settledAt = time.Time{}
	for _, container := range s.status.Containers {
		_, known := s.baselines[container.Key]
		if crash, crashed := crashes[container.Key]; !known && !crashed {
			s.baselines[container.Key] = container.Restarts
		} else if !known && !crash.Looping {
			s.baselines[container.Key] = crash.Failures - 1
		} else if !known {
			s.baselines[container.Key] = 0
		}
		if container.Started.IsZero() {
			continue
		}
		current := s.runs[container.Key]
		if current == nil || current.restarts != container.Restarts {
			current = r.newRun(container, !known, now, clusterNow)
			s.runs[container.Key] = current
		}
		s.settledAt = later(s.settledAt, current.settlesAt(container, r.policy.Settle, now, clusterNow))
	}
}
