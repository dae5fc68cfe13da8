package rollout

import (
	"time"

	"github.com/landfall-dev/landfall/health"
)

const (
	// usualLag is how old a container's start may look when a prompt node reports it: the kubelet polls its
	// containers once a second, and truncates times to the second.
	usualLag = 2 * time.Second
	// startEventLimit bounds the wait for a container's Started event, because events can be dropped.
	startEventLimit = 30 * time.Second
)

// containerRun is one start of a container, which must stay up for Policy.Settle.
//
// Nothing reports that a container is still up: there is only the absence of a crash. A node that reported the start
// late will also report a crash late, so the wait is lengthened by the node's lag.
type containerRun struct {
	restarts  int32
	firstSeen time.Time
	// wasReady is set once the container was seen ready, and ended once it was seen to crash.
	wasReady, ended bool
	// hasSettleTime is set once settledAt is known, which takes the start's event. Only a failing probe or a crash that
	// the node admits to moves it after that.
	hasSettleTime bool
	settledAt     time.Time
	// probeFailed is the latest failure of the liveness probe that settledAt allows for.
	probeFailed time.Time
	// reportedLate is set when the kubelet reported the start late. It is cleared once the node has been asked for crashes.
	reportedLate bool
}

func (e *evaluator) newRun(container health.Container, firstSight bool, now, clusterNow time.Time) *containerRun {
	run := &containerRun{restarts: container.Restarts, firstSeen: now}
	// A node's clock may be wrong, so its start time shortens the wait only for a pod that was there before the run.
	if firstSight && e.predatesRun(container.PodCreated) {
		age := max(0, clusterNow.Sub(container.Started)-time.Second)
		run.hasSettleTime = true
		run.settledAt = now.Add(e.policy.Settle - age)
		run.probeFailed = container.ProbeFailed
	}
	return run
}

// settlesAt returns when the container will have stayed up for long enough, by what is known now.
func (r *containerRun) settlesAt(container health.Container, settle time.Duration, now, clusterNow time.Time) time.Time {
	if settle == 0 {
		return time.Time{}
	}
	if !r.hasSettleTime {
		if limit := r.firstSeen.Add(startEventLimit); container.EventsBehind && now.Before(limit) {
			return limit.Add(settle)
		}
		lag := max(0, clusterNow.Sub(container.Started)-usualLag)
		r.hasSettleTime = true
		r.settledAt = now.Add(settle + min(2*lag, 2*settle))
		r.reportedLate = lag > 0
	}
	// After a failed liveness probe, only the lack of a next failure shows that the probe passes again.
	if container.ProbeFailed.After(r.probeFailed) {
		r.probeFailed = container.ProbeFailed
		r.settledAt = later(r.settledAt, now.Add(container.ProbeGap))
	}
	return r.settledAt
}
