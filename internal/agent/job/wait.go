package job

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/landfall-dev/landfall/internal/engine/session"
)

// Wait says why a job is not at work yet.
type Wait struct {
	Reason  WaitReason `json:"reason" enum:"job,share,slots,agent,lock"`
	Message string     `json:"message"`
	Job     string     `json:"job,omitempty" doc:"The id of the job that goes first, if that is your own."`
}

// WaitReason is what a job waits for, in one word.
type WaitReason string

// What a job can wait for. Only one that waits for a release's lock is Running.
const (
	WaitsForJob   WaitReason = "job"
	WaitsForShare WaitReason = "share"
	WaitsForSlots WaitReason = "slots"
	WaitsForAgent WaitReason = "agent"
	WaitsForLock  WaitReason = "lock"
)

// withWait returns a job with what it waits for, if it is queued. open are the unfinished jobs, oldest first. Of another
// submitter's job it tells no more than the order shows anyway: see targetsOf.
func (o Options) withWait(job indexed, open []indexed) Job {
	if job.Job.State != Queued || job.Job.Cancelling {
		return job.Job
	}
	var (
		ahead        *indexed
		running, own int
	)
	for i, other := range open {
		isShared := func(target string) bool { return slices.Contains(job.Targets, target) }
		if ahead == nil && other.Order < job.Order && slices.ContainsFunc(other.Targets, isShared) {
			ahead = &open[i]
		}
		if other.Job.State == Running {
			running++
			if other.Owner == job.Owner {
				own++
			}
		}
	}
	wait := Wait{Reason: WaitsForAgent, Message: "the agent to start it"}
	switch {
	case ahead != nil && ahead.Owner == job.Owner:
		wait = Wait{WaitsForJob, fmt.Sprintf("your earlier job on the same target (%s %s)", ahead.Job.Type, ahead.Job.Target), ahead.Job.ID}
	case ahead != nil:
		wait = Wait{Reason: WaitsForJob, Message: "another user's earlier job on the same target"}
	case running >= o.Concurrency:
		wait = Wait{Reason: WaitsForSlots, Message: "a free slot: the agent is running as many jobs as it may"}
	case own >= o.Share:
		wait = Wait{Reason: WaitsForShare, Message: "one of your running jobs to end: you have as many as one user may"}
	}
	job.Job.WaitsFor = &wait
	return job.Job
}

// notingLockWaits returns a context in which a run's wait for a release's lock is stored with the job's state.
func (a *attempt) notingLockWaits(ctx, storing context.Context) context.Context {
	var mu sync.Mutex // A task may run several releases at once.
	return session.ObserveLockWaits(ctx, func(release, holder string) {
		mu.Lock()
		defer mu.Unlock()
		a.status.Job.WaitsFor = nil
		if holder != "" {
			a.status.Job.WaitsFor = &Wait{Reason: WaitsForLock, Message: fmt.Sprintf("the lock of release %s, which %s holds", release, holder)}
		}
		_ = a.saveStatus(storing) // an error loses the claim, which ends the attempt
	})
}
