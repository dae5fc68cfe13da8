package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/manifest"
)

// Submission says how a job arrived.
type Submission struct {
	// Key makes a repeat safe: the same submitter gets the first job back, or ErrKeyReused if they ask for another.
	Key       string
	Reference map[string]string
}

// Task is a job for one of Options.Runners.
type Task struct {
	Type              Type
	Namespace, Target string
	// Touches are the objects that the task changes. Jobs that touch the same object run in order.
	Touches []manifest.ID
	Payload json.RawMessage
}

// Submit returns once the job is stored. It will run as the caller.
func (s *Service) Submit(ctx context.Context, caller *access.Caller, spec Spec, submission Submission) (Job, error) {
	spec = spec.withForceAsRerun()
	if err := spec.check(); err != nil {
		return Job{}, err
	}
	return s.submit(ctx, caller, spec, submission, func() (plan, error) { return planSpec(ctx, caller, spec) })
}

// SubmitTask is Submit for a Task.
func (s *Service) SubmitTask(ctx context.Context, caller *access.Caller, task Task, submission Submission) (Job, error) {
	return s.submit(ctx, caller, task, submission, func() (plan, error) {
		return plan{Job{Type: task.Type, Namespace: task.Namespace, Target: task.Target}, input{Payload: task.Payload}, task.Touches}, nil
	})
}

func (s *Service) submit(
	ctx context.Context, caller *access.Caller, request any, submission Submission, prepare func() (plan, error),
) (Job, error) {
	text, err := json.Marshal(request)
	if err != nil {
		return Job{}, invalid("%v", err)
	}
	if len(submission.Key) > LongestKey {
		return Job{}, invalid("the idempotency key is longer than %d bytes", LongestKey)
	}
	id := randomID()
	st := status{Version: 1, Ticket: randomID(), Owner: s.ownerOf(caller), Request: s.sealer.digest(16, "request", string(text))}
	if submission.Key != "" {
		id = s.sealer.digest(idSize, "job", caller.Key(), submission.Key)
		if job, err := s.repeated(ctx, id, st); !errors.Is(err, ErrNoSuchJob) {
			return job, err
		}
	}
	p, err := prepare()
	if err != nil {
		return Job{}, PlanError{explainTo(caller.Identity, err)}
	}
	st.Targets, err = s.targetsOf(ctx, caller, p)
	if err != nil {
		return Job{}, err
	}
	p.input.Identity = caller.Identity
	st.Job = p.job
	st.Job.ID = id
	st.Job.Cluster = s.journal.Cluster()
	st.Job.Submitter = caller.Name
	st.Job.Reference = submission.Reference
	st.Job.State = Queued
	st.Job.Accepted = time.Now().UTC()
	st.Job.Target = st.Job.Target[:min(len(st.Job.Target), 320)]

	// A caller who hangs up must not leave the job half stored.
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), storeTimeout, errStoreSilent)
	defer cancel()
	if err := s.store(ctx, st, s.sealer.seal(p.input, placeInput, id, st.Ticket)); errors.Is(err, journal.ErrOvertaken) {
		s.discard(ctx, st.Ticket)
		return s.repeated(ctx, id, st)
	} else if err != nil {
		return Job{}, err
	}
	s.metrics.accepted.WithLabelValues(string(st.Job.Type)).Inc()
	s.logOf(st.Job).Info("accepted a job")
	return st.Job, nil
}

func (s *Service) ownerOf(caller *access.Caller) string {
	return s.sealer.digest(16, "owner", caller.Key())
}

// repeated returns the job that an idempotency key was first used for, if the request is the same.
func (s *Service) repeated(ctx context.Context, id string, st status) (Job, error) {
	first, err := s.find(ctx, st.Owner, id)
	switch {
	case err != nil:
		return Job{}, err
	case first.Request != st.Request:
		return Job{}, fmt.Errorf("%w: job %s", ErrKeyReused, id)
	}
	return s.complete(ctx, first)
}

// store writes the ticket, the input and then the state. The job exists only once its state does, and cleanUp removes
// what an error before that leaves behind.
func (s *Service) store(ctx context.Context, st status, sealedInput []byte) error {
	st.Size = len(sealedInput)
	leave, err := s.admit(st)
	// A submitter can learn from the log that a job has ended before the index does.
	if errors.Is(err, ErrQueueFull) && s.index.sync(ctx) == nil {
		leave, err = s.admit(st)
	}
	if err != nil {
		return err
	}
	defer leave()
	if err := s.tickets.issue(ctx, st.Ticket); err != nil {
		return err
	}
	if err := s.log.PutInput(ctx, st.Ticket, sealedInput); err != nil {
		return fmt.Errorf("store the job: %w", err)
	}
	if _, err := s.log.Extend(ctx, st.Job.ID, journal.KindState, 0, s.sealer.seal(st, journal.KindState, st.Job.ID)); err != nil {
		return err
	}
	if err := s.log.Harden(); err != nil {
		return err
	}
	_ = s.index.sync(ctx) // the job is safe, and the index catches up by itself
	return nil
}

// admit checks the queue's limits, and counts the job against them until leave is called.
func (s *Service) admit(st status) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all, own struct{ jobs, bytes int }
	count := func(other status) {
		all.jobs++
		all.bytes += other.Size
		if other.Owner == st.Owner {
			own.jobs++
			own.bytes += other.Size
		}
	}
	count(st)
	for _, other := range s.arriving {
		count(other)
	}
	for _, other := range s.index.unfinished() {
		if _, counted := s.arriving[other.Ticket]; !counted {
			count(other.status)
		}
	}
	if share := max(1, s.options.Queue/4); own.jobs > share || own.bytes > mostQueuedBytes/4 {
		return nil, fmt.Errorf("%w: one submitter may have %d open jobs, of %d MiB in all", ErrQueueFull, share, mostQueuedBytes/4>>20)
	}
	if all.jobs > s.options.Queue || all.bytes > mostQueuedBytes {
		return nil, ErrQueueFull
	}
	s.arriving[st.Ticket] = st
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.arriving, st.Ticket)
	}, nil
}
