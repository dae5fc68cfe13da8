package job

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/rollout"
)

// The types of the CloudEvents about jobs. The data of the first is a Notice, and of the second a Job.
const (
	EventProgress = "dev.landfall.job.progress"
	EventEnded    = "dev.landfall.job.ended"
)

// Notice is a job's event, as a sink gets it.
type Notice struct {
	Job Job `json:"job"`
	Progress
}

// recorder stores an attempt's events in batches, so that the job does not wait for each.
type recorder struct {
	queued chan struct{}
	done   chan struct{}

	mu      sync.Mutex
	pending batch
	closed  bool
}

func (a *attempt) record(storing context.Context) *recorder {
	r := &recorder{queued: make(chan struct{}, 1), done: make(chan struct{})}
	r.pending.First = a.lastBatch.First + len(a.lastBatch.Events)
	job := a.status.Job
	go func() {
		defer close(r.done)
		for closed := false; !closed; {
			<-r.queued
			r.mu.Lock()
			b := r.pending
			r.pending = batch{First: b.First + len(b.Events)}
			closed = r.closed
			r.mu.Unlock()
			if len(b.Events) == 0 {
				continue
			}
			if _, err := a.claim.write(storing, kindProgress, b); err != nil {
				return // the claim is lost, and that ends the attempt
			}
			a.announceProgress(storing, job, b)
		}
	}()
	return r
}

// add queues an event. Past mostEvents, only the events of a rollback are kept.
func (r *recorder) add(event rollout.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch number := r.pending.First + len(r.pending.Events); {
	case event.Type == rollout.EventRollback:
	case number > mostEvents:
		return
	case number == mostEvents:
		event = rollout.Event{Time: event.Time, Type: rollout.EventInfo, Message: "further progress is left out; the job goes on"}
	}
	r.pending.Events = append(r.pending.Events, event)
	notify(r.queued)
}

// close returns once all events are stored.
func (r *recorder) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	notify(r.queued)
	<-r.done
}

func (s *Service) announceProgress(ctx context.Context, job Job, b batch) {
	for i, event := range b.Events {
		s.announce(ctx, job, EventProgress, fmt.Sprint(b.First+i), event.Time, Notice{job, Progress{b.First + i, event}})
	}
}

func (s *Service) announceEnd(ctx context.Context, job Job) error {
	s.announce(ctx, job, EventEnded, "end", job.Ended, job)
	if s.options.OnEnd != nil {
		return s.options.OnEnd(ctx, job)
	}
	return context.Cause(ctx)
}

// announce adds an event about a job to the journal, for the sinks. If their backlog is full it drops the event, because
// a sink that is down must not stop deployments.
func (s *Service) announce(ctx context.Context, job Job, eventType, suffix string, at time.Time, value any) {
	if !s.options.Announce {
		return
	}
	data, _ := json.Marshal(value) // jobs and events are plain data
	event := journal.Event{
		ID: fmt.Sprintf("%s-%x-%s", job.ID, job.Accepted.UnixMilli(), suffix), Type: eventType,
		Source: "/landfall/" + job.Cluster + "/jobs", Subject: job.ID, Time: at, Data: data,
	}
	err := s.journal.Retry(ctx, func() error { return s.journal.Append(ctx, event) })
	if err != nil && ctx.Err() == nil {
		s.logOf(job).Error("the sinks will miss an event of the job", "error", err)
	}
}
