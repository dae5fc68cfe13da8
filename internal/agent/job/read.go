package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

// Filter narrows a list of jobs.
type Filter struct {
	State     State
	Namespace string
	// Before is the id of the last job of the page before.
	Before string
	// Limit is the most jobs to return, or zero for all.
	Limit int
}

// List returns the caller's jobs, newest first and without their results.
func (s *Service) List(ctx context.Context, caller *access.Caller, filter Filter) ([]Job, error) {
	owner := s.ownerOf(caller)
	var (
		last indexed
		err  error
	)
	if filter.Before == "" {
		err = s.index.sync(ctx)
	} else {
		last, err = s.find(ctx, owner, filter.Before)
	}
	if err != nil {
		return nil, err
	}
	jobs, open := []Job{}, s.index.unfinished()
	for _, job := range slices.Backward(s.index.where(func(job *indexed) bool {
		return job.Owner == owner && (last.Order == 0 || job.Order < last.Order) &&
			(filter.State == "" || filter.State == job.Job.State) && (filter.Namespace == "" || filter.Namespace == job.Job.Namespace)
	})) {
		jobs = append(jobs, s.options.withWait(job, open))
		if len(jobs) == filter.Limit {
			break
		}
	}
	return jobs, nil
}

// Get returns one of the caller's jobs, with its result if it has ended.
func (s *Service) Get(ctx context.Context, caller *access.Caller, id string) (Job, error) {
	job, err := s.find(ctx, s.ownerOf(caller), id)
	if err != nil {
		return Job{}, err
	}
	return s.complete(ctx, job)
}

func (s *Service) find(ctx context.Context, owner, id string) (indexed, error) {
	if err := s.index.sync(ctx); err != nil {
		return indexed{}, err
	}
	job, found := s.index.get(id)
	if !found || job.Owner != owner {
		return indexed{}, ErrNoSuchJob
	}
	return job, nil
}

// complete returns the job, with its result and error if it has ended, and else with what it waits for.
func (s *Service) complete(ctx context.Context, job indexed) (Job, error) {
	if !job.Job.State.IsFinal() {
		return s.options.withWait(job, s.index.unfinished()), nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, storeTimeout, errStoreSilent)
	defer cancel()
	for {
		entries, err := s.log.Chain(ctx, job.Job.ID, job.Outcome)
		if err != nil {
			return Job{}, err
		}
		if len(entries) > 0 && entries[0].Sequence > job.Outcome && !s.log.IsShared() {
			// The outcome's entry was lost when the store was damaged. The state entry still has the state and the verdict.
			if job.Job.State != Succeeded {
				job.Job.Error = FailureOf(errors.New("the job's result was lost when the agent's state was damaged"))
			}
			return job.Job, nil
		} else if len(entries) > 0 {
			var o outcome
			if err := s.sealer.open(entries[0].Body, &o, kindOutcome, job.Job.ID, job.Ticket); err != nil {
				return Job{}, fmt.Errorf("read the result of job %s: %w", job.Job.ID, err)
			}
			return job.Job.with(o), nil
		}
		delay.For(ctx, 50*time.Millisecond) // the NATS server that answered does not have the entry yet
	}
}

// Cancel asks for a job to stop, and does not wait for it. What the job has written stays, as after Ctrl-C.
// A job that has ended is returned as it is.
func (s *Service) Cancel(ctx context.Context, caller *access.Caller, id string) (Job, error) {
	job, err := s.find(ctx, s.ownerOf(caller), id)
	if err != nil {
		return Job{}, err
	}
	if !job.Job.State.IsFinal() && !job.Job.Cancelling {
		asking, cancel := context.WithTimeoutCause(ctx, storeTimeout, errStoreSilent)
		defer cancel()
		if err := s.log.Ask(asking, id, s.sealer.seal(cancellation{job.Ticket, time.Now()}, placeCancel, id)); err != nil {
			return Job{}, fmt.Errorf("store the request to cancel: %w", err)
		}
	}
	return s.Get(ctx, caller, id)
}

// Follow calls handle for each event of one of the caller's jobs after the one with the given number, in order.
// It returns the job once it has ended. It stops early if the caller's token lapses.
func (s *Service) Follow(ctx context.Context, caller *access.Caller, id string, after int, handle func(Progress) error) (Job, error) {
	job, err := s.find(ctx, s.ownerOf(caller), id)
	if err != nil {
		return Job{}, err
	}
	ctx, cancel := caller.WhileValid(ctx)
	defer cancel()
	stirred, stop := s.log.Stirred(id)
	defer stop()
	for from := job.Order; ; {
		var entries []journal.JobEntry
		err := s.journal.Retry(ctx, func() (err error) {
			entries, err = s.log.Chain(ctx, id, from)
			return err
		})
		if err != nil {
			return Job{}, err
		}
		for _, entry := range entries {
			from = entry.Sequence + 1
			after, err = s.replay(job.status, entry, after, handle)
			if err != nil {
				return Job{}, err
			}
			if st, ok := s.statusIn(entry, job.status); ok && st.Job.State.IsFinal() {
				return s.complete(ctx, indexed{status: st})
			}
		}
		if len(entries) == 0 {
			select {
			case <-ctx.Done():
				return Job{}, context.Cause(ctx)
			case <-stirred:
			case <-time.After(time.Second):
			}
		}
	}
}

func (s *Service) replay(job status, entry journal.JobEntry, after int, handle func(Progress) error) (last int, err error) {
	var b batch
	if entry.Kind != kindProgress || s.sealer.open(entry.Body, &b, kindProgress, entry.Job, job.Ticket) != nil {
		return after, nil
	}
	for i, event := range b.Events {
		if number := b.First + i; number > after {
			if err := handle(Progress{number, event}); err != nil {
				return after, err
			}
			after = number
		}
	}
	return after, nil
}

// statusIn returns the job's state, if the entry is a state entry of this job with a valid seal.
func (s *Service) statusIn(entry journal.JobEntry, job status) (st status, ok bool) {
	ok = entry.Kind == journal.KindState && s.sealer.open(entry.Body, &st, entry.Kind, entry.Job) == nil && st.Ticket == job.Ticket
	return st, ok
}
