package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

// known is a job as its newest state entry has it.
type known struct {
	status
	sequence uint64
}

// index mirrors the state of all jobs. It is always a true picture of some moment, so if it shows a job, it shows
// all that were accepted before it.
type index struct {
	log     *journal.JobLog
	sealer  *sealer
	refuse  func(entry journal.JobEntry, err error)
	changed chan struct{}

	reading  chan struct{} // held by the one that catches up
	position uint64

	mu   sync.Mutex
	jobs map[string]*known
	open map[string]*known
}

// catchUp reads the entries that are new, and reports how far it has come.
func (x *index) catchUp(ctx context.Context) (uint64, error) {
	select {
	case x.reading <- struct{}{}:
		defer func() { <-x.reading }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	for {
		entries, err := x.log.States(ctx, x.position+1)
		if err != nil || len(entries) == 0 {
			return x.position, err
		}
		for _, entry := range entries {
			if err := x.take(entry); err != nil {
				x.refuse(entry, err)
			}
			x.position = entry.Sequence
		}
		nudge(x.changed)
	}
}

// sync returns once the index has all that any replica had stored when it was called.
func (x *index) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, storeTimeout, errStoreSilent)
	defer cancel()
	for {
		last, err := x.log.LastState(ctx)
		if err != nil {
			return err
		}
		if position, err := x.catchUp(ctx); err != nil || position >= last {
			return err
		}
		delay.For(ctx, 10*time.Millisecond)
	}
}

func (x *index) take(entry journal.JobEntry) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	before := x.jobs[entry.Job]
	if entry.Request {
		var request cancellation
		err := x.sealer.open(entry.Body, &request, placeCancel, entry.Job)
		if job := x.open[entry.Job]; err == nil && job != nil && job.Ticket == request.Ticket {
			job.Job.Cancelling = true
		}
		return err
	}
	now := &known{sequence: entry.Sequence}
	if err := x.sealer.open(entry.Body, &now.status, entry.Kind, entry.Job); err != nil {
		return err
	}
	now.Order = cmp.Or(now.Order, entry.Sequence)
	if before != nil && !now.follows(before.status) {
		return fmt.Errorf("it is a copy of an earlier entry")
	}
	if before != nil && before.Ticket == now.Ticket {
		now.Job.Cancelling = before.Job.Cancelling && !now.Job.State.IsFinal()
	}
	x.jobs[entry.Job], x.open[entry.Job] = now, now
	if now.Job.State.IsFinal() {
		delete(x.open, entry.Job)
	}
	return nil
}

func (s status) follows(before status) bool {
	if s.Ticket == before.Ticket {
		return s.Version > before.Version && !before.Job.State.IsFinal()
	}
	// Another replica has forgotten the old job first, and its idempotency key is in use again.
	return before.Job.State.IsFinal() && s.Job.Accepted.After(before.Job.Accepted)
}

func (x *index) get(id string) (known, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if job := x.jobs[id]; job != nil {
		return *job, true
	}
	return known{}, false
}

// unfinished returns the open jobs, oldest first.
func (x *index) unfinished() []known {
	return x.sorted(x.open, func(*known) bool { return true })
}

// where returns the matching jobs, oldest first.
func (x *index) where(matches func(*known) bool) []known { return x.sorted(x.jobs, matches) }

func (x *index) sorted(from map[string]*known, matches func(*known) bool) (jobs []known) {
	x.mu.Lock()
	for _, job := range from {
		if matches(job) {
			jobs = append(jobs, *job)
		}
	}
	x.mu.Unlock()
	slices.SortFunc(jobs, func(a, b known) int { return cmp.Compare(a.Order, b.Order) })
	return jobs
}

func (x *index) forget(job known) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if current := x.jobs[job.Job.ID]; current != nil && current.Ticket == job.Ticket {
		delete(x.jobs, job.Job.ID)
		delete(x.open, job.Job.ID)
	}
}

func nudge(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
