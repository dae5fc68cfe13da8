package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// cleanUpEvery is far longer than it may take to store a job. So an input or a ticket that has no job in two rounds in a
// row is an orphan, and does not belong to a job that is still being stored.
const cleanUpEvery = 4 * storeTimeout

func (s *Service) keepCleaningUp(ctx context.Context) {
	var orphans map[string]bool
	for {
		var err error
		orphans, err = s.cleanUp(ctx, orphans)
		if err != nil && ctx.Err() == nil {
			s.options.Log.Warn("cannot clear old jobs away; trying again later", "error", err)
		}
		if !delay.For(ctx, cleanUpEvery) || !s.journal.Await(ctx) {
			return
		}
	}
}

// cleanUp deletes old jobs, and the inputs and tickets that a crash left without a job. It returns the tickets that have
// no job now, and discards those that had none in the round before either.
func (s *Service) cleanUp(ctx context.Context, orphansBefore map[string]bool) (orphans map[string]bool, err error) {
	inputs, err := s.log.Inputs(ctx)
	if err != nil {
		return nil, err
	}
	issued, err := s.tickets.all(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.index.sync(ctx); err != nil {
		return nil, err
	}
	orphans = map[string]bool{}
	for _, ticket := range slices.AppendSeq(inputs, maps.Keys(issued)) {
		orphans[ticket] = true
	}
	for _, job := range s.index.unfinished() {
		delete(orphans, job.Ticket)
	}
	for ticket := range orphans {
		if orphansBefore[ticket] {
			s.discard(ctx, ticket)
		}
	}
	ended := s.index.where(func(job *indexed) bool { return job.Job.State.IsFinal() })
	for i, job := range ended {
		if len(ended)-i > keptJobs || time.Since(job.Job.Ended) > keptFor {
			if err := s.log.Forget(ctx, job.Job.ID, job.sequence); err != nil {
				return orphans, err
			}
			s.index.forget(job)
		}
	}
	return orphans, nil
}

// discard makes sure that a job can never run, and deletes its manifests.
func (s *Service) discard(ctx context.Context, ticket string) {
	if err := errors.Join(s.tickets.void(ctx, ticket), s.log.DeleteInput(ctx, ticket)); err != nil {
		s.options.Log.Warn("cannot delete a job's input; trying again later", "error", err)
	}
}
