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

// indexed is a job's newest state entry, with that entry's sequence.
type indexed struct {
	status
	sequence uint64
}

// index mirrors the state of all jobs. It reads the entries in order, so if it has a job, it also has every job that was
// accepted before that one.
type index struct {
	log     *journal.JobLog
	sealer  *sealer
	refuse  func(entry journal.JobEntry, err error)
	changed chan struct{}

	reading  chan struct{} // a lock for catchUp, whose wait a context can end
	position uint64

	mu   sync.Mutex
	jobs map[string]*indexed
	open map[string]*indexed
}

// catchUp reads the entries that are new, and returns the sequence of the last one.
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
		notify(x.changed)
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

// take adds one entry: a state, or a request to cancel. It returns an error for a forged or replayed one.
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
	now := &indexed{sequence: entry.Sequence}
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

// follows reports whether a state is newer than the one before, and not an old entry that was stored again.
func (s status) follows(before status) bool {
	if s.Ticket == before.Ticket {
		return s.Version > before.Version && !before.Job.State.IsFinal()
	}
	// A new ticket means a new job with the same ID: another replica has deleted the old job, and its idempotency key
	// was used again.
	return before.Job.State.IsFinal() && s.Job.Accepted.After(before.Job.Accepted)
}

func (x *index) get(id string) (indexed, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if job := x.jobs[id]; job != nil {
		return *job, true
	}
	return indexed{}, false
}

// unfinished returns the open jobs, oldest first.
func (x *index) unfinished() []indexed {
	return x.sorted(x.open, func(*indexed) bool { return true })
}

// where returns the matching jobs, oldest first.
func (x *index) where(matches func(*indexed) bool) []indexed { return x.sorted(x.jobs, matches) }

func (x *index) sorted(from map[string]*indexed, matches func(*indexed) bool) (jobs []indexed) {
	x.mu.Lock()
	for _, job := range from {
		if matches(job) {
			jobs = append(jobs, *job)
		}
	}
	x.mu.Unlock()
	slices.SortFunc(jobs, func(a, b indexed) int { return cmp.Compare(a.Order, b.Order) })
	return jobs
}

func (x *index) forget(job indexed) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if current := x.jobs[job.Job.ID]; current != nil && current.Ticket == job.Ticket {
		delete(x.jobs, job.Job.ID)
		delete(x.open, job.Job.ID)
	}
}

// notify wakes the reader of a channel, and never blocks.
func notify(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
