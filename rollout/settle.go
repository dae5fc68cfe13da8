package rollout

import (
	"time"

	"github.com/landfall-dev/landfall/health"
)

const (
	// usualLag is how old a start may look when it reaches us: the kubelet looks once a second, and cuts times to the second.
	usualLag = 2 * time.Second
	// eventsLimit bounds the wait for the event of a start, since events can also be dropped.
	eventsLimit = 30 * time.Second
)

// run is one start of a container. To stay up means only that no bad news comes, so it settles
// by the time that news takes: a node that was late with the start will be late with the end.
type run struct {
	restarts int32
	seen     time.Time
	// heard is set once the start's event has come too, and settled is final but for a failing probe.
	heard       bool
	settled     time.Time
	probeFailed time.Time
	// late holds if the news of the start was, until the node has been asked about the run.
	late bool
}

func (r *referee) newRun(container health.Container, firstSight bool, now, clusterNow time.Time) *run {
	current := &run{restarts: container.Restarts, seen: now}
	// A node's clock is trusted only for what happened before we looked.
	if firstSight && r.predates(container.PodCreated) {
		age := max(0, clusterNow.Sub(container.Started)-time.Second)
		current.heard, current.settled, current.probeFailed = true, now.Add(r.policy.Settle-age), container.ProbeFailed
	}
	return current
}

func (r *run) settlesAt(container health.Container, settle time.Duration, now, clusterNow time.Time) time.Time {
	if settle == 0 {
		return time.Time{}
	}
	if !r.heard {
		if limit := r.seen.Add(eventsLimit); container.EventsBehind && now.Before(limit) {
			return limit.Add(settle)
		}
		lag := max(0, clusterNow.Sub(container.Started)-usualLag)
		r.heard, r.settled, r.late = true, now.Add(settle+min(2*lag, 2*settle)), lag > 0
	}
	if container.ProbeFailed.After(r.probeFailed) {
		r.probeFailed, r.settled = container.ProbeFailed, later(r.settled, now.Add(container.ProbeGap))
	}
	return r.settled
}
