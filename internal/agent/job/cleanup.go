package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// tidyEvery is far longer than it may take to store a job, so what is a stray twice in a row belongs to none.
const tidyEvery = 4 * storeTimeout

func (s *Service) keepTidy(ctx context.Context) {
	var strays map[string]bool
	for {
		var err error
		if strays, err = s.tidy(ctx, strays); err != nil && ctx.Err() == nil {
			s.options.Log.Warn("cannot clear old jobs away; trying again later", "error", err)
		}
		if !delay.For(ctx, tidyEvery) || !s.journal.Await(ctx) {
			return
		}
	}
}

// tidy forgets old jobs, and removes the inputs and tickets that a crash left behind.
func (s *Service) tidy(ctx context.Context, strayBefore map[string]bool) (strays map[string]bool, err error) {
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
	strays = map[string]bool{}
	for _, ticket := range slices.AppendSeq(inputs, maps.Keys(issued)) {
		strays[ticket] = true
	}
	for _, job := range s.index.unfinished() {
		delete(strays, job.Ticket)
	}
	for ticket := range strays {
		if strayBefore[ticket] {
			s.discard(ctx, ticket)
		}
	}
	ended := s.index.where(func(job *known) bool { return job.Job.State.IsFinal() })
	for i, job := range ended {
		if len(ended)-i > keptJobs || time.Since(job.Job.Ended) > keptFor {
			if err := s.log.Forget(ctx, job.Job.ID, job.sequence); err != nil {
				return strays, err
			}
			s.index.forget(job)
		}
	}
	return strays, nil
}

// discard makes sure that a job can never run, and deletes its manifests.
func (s *Service) discard(ctx context.Context, ticket string) {
	if err := errors.Join(s.tickets.void(ctx, ticket), s.log.DeleteInput(ctx, ticket)); err != nil {
		s.options.Log.Warn("cannot delete a job's input; trying again later", "error", err)
	}
}
