package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/k8s/eviction"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// attempt is one replica's try at a job.
type attempt struct {
	*Service
	claim  *claim
	status status
	// The last four fields start as earlier attempts left them.
	lastBatch batch
	notes     notes
	evictions []eviction.Pod
	outcome   *outcome
}

// beginAttempt claims a job: it reads the job's chain of entries, and appends one that says Running. A job that another
// replica was running is claimed only if its chain still ends at silentAt, which shows that the replica is gone.
func (s *Service) beginAttempt(ctx context.Context, job indexed, silentAt uint64) (*attempt, error) {
	c := &claim{service: s, id: job.Job.ID, ticket: job.Ticket}
	c.lost, c.lose = context.WithCancelCause(context.Background())
	a := &attempt{Service: s, claim: c, status: job.status, lastBatch: batch{First: 1}}
	for {
		entries, err := s.log.Chain(ctx, c.id, max(job.Order, c.last+1))
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			break
		}
		for _, entry := range entries {
			a.restore(entry)
		}
	}
	st := &a.status
	readIsStale := c.last < job.sequence
	runsElsewhere := st.Job.State == Running && c.last != silentAt
	if st.Job.State.IsFinal() || s.log.IsShared() && (readIsStale || runsElsewhere) {
		return nil, journal.ErrOvertaken
	}
	if st.Job.State == Running {
		st.Crashes++
	}
	st.Job.Attempts++
	if st.Job.Started.IsZero() {
		st.Job.Started = time.Now().UTC()
	}
	st.Job.State = Running
	st.Job.WaitsFor = nil
	if err := a.saveStatus(ctx); err != nil {
		return nil, err
	}
	return a, nil
}

// restore takes over what an entry of an earlier attempt holds. It skips an entry that is forged or out of order.
func (a *attempt) restore(entry journal.JobEntry) {
	a.claim.last = entry.Sequence
	opens := func(value any) bool {
		return a.sealer.open(entry.Body, value, entry.Kind, entry.Job, a.claim.ticket) == nil
	}
	var (
		b    batch
		n    notes
		o    outcome
		pods []eviction.Pod
	)
	switch st, isStatus := a.statusIn(entry, a.status); {
	case isStatus && st.follows(a.status):
		a.status = st
	case entry.Kind == kindProgress && opens(&b) && b.First >= a.lastBatch.First:
		a.lastBatch = b
	case entry.Kind == kindNotes && opens(&n):
		a.notes = n
	case entry.Kind == kindEvictions && opens(&pods):
		a.evictions = append(a.evictions, pods...)
	case entry.Kind == kindOutcome && a.outcome == nil && opens(&o):
		a.outcome = &o
		a.status.Outcome = entry.Sequence
	}
}

func (a *attempt) saveStatus(ctx context.Context) error {
	a.status.Version++
	a.status.Job.Cancelling = false
	_, err := a.claim.write(ctx, journal.KindState, a.status)
	return err
}

// run runs the job and stores its outcome. ctx ends when the job is interrupted. storing, which is for writes to the
// journal, lasts longer, so that an interrupted job can still record how it ended.
func (a *attempt) run(ctx, storing context.Context) error {
	a.metrics.running.Inc()
	defer a.metrics.running.Dec()
	stopHeartbeat := a.claim.startHeartbeat(storing)
	defer stopHeartbeat()
	a.announceProgress(storing, a.status.Job, a.lastBatch) // the previous attempt may have stored these events without announcing them
	if a.outcome == nil {
		o, err := a.work(ctx, storing)
		if errors.Is(err, errStopping) {
			stopHeartbeat()
			a.logOf(a.status.Job).Info("handing the job back to the queue")
			a.status.Job.State = Queued
			return a.saveStatus(storing)
		} else if err != nil {
			return err
		}
		a.status.Outcome, err = a.claim.write(storing, kindOutcome, o)
		if err != nil {
			return err
		}
		a.outcome = &o
	}
	job := a.status.Job.with(*a.outcome)
	if err := a.announceEnd(storing, job); err != nil {
		return err
	}
	// With its outcome stored, the job needs its input no more.
	a.discard(storing, a.status.Ticket)
	stopHeartbeat()
	a.status.Job = job
	a.status.Targets = nil
	a.status.Job.Result, a.status.Job.Error = nil, nil
	if err := a.saveStatus(storing); err != nil {
		return err
	}
	a.metrics.ended.WithLabelValues(string(job.Type), string(job.State)).Inc()
	a.metrics.seconds.WithLabelValues(string(job.Type)).Observe(job.Ended.Sub(job.Accepted).Seconds())
	a.logOf(job).Info("a job ended", "state", job.State, "verdict", job.Verdict, "attempts", job.Attempts)
	return nil
}

// work loads the job and executes it. It returns an error only if the job needs another attempt.
func (a *attempt) work(ctx, storing context.Context) (outcome, error) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, claimKey{}, a.claim))
	defer cancel(nil)
	defer context.AfterFunc(a.claim.lost, func() { cancel(context.Cause(a.claim.lost)) })()

	a.removeCanary(storing)
	in, err := a.load(ctx)
	o := rolloutOutcome(nil, err)
	if err == nil {
		events := a.record(storing)
		if job := a.status.Job; job.Attempts > 1 {
			a.metrics.resumed.Inc()
			message := fmt.Sprintf("the job was cut off; taking it up again (attempt %d)", job.Attempts)
			events.add(rollout.Event{Time: time.Now(), Type: rollout.EventInfo, Message: message})
		}
		o = a.execute(ctx, storing, in, events)
		events.close()
	} else if !errors.Is(err, ErrRefused) && ctx.Err() == nil {
		return o, err
	}
	// A job that succeeded just as it was interrupted keeps its outcome. One that failed gets another attempt, because
	// its rollback may not have finished.
	switch cause := context.Cause(ctx); {
	case cause == nil || o.State == Succeeded:
	case errors.Is(cause, ErrCancelled):
		o.State = Cancelled
		o.Error = FailureOf(cause)
	default:
		return o, cause
	}
	return o, nil
}

// load returns the job's input. ErrRefused means that the job must never run.
func (a *attempt) load(ctx context.Context) (in input, err error) {
	switch job := a.status.Job; {
	case ctx.Err() != nil:
		return in, context.Cause(ctx)
	case a.status.Crashes >= mostCrashes:
		return in, fmt.Errorf("%w: it was cut off %d times", ErrRefused, a.status.Crashes)
	case job.Attempts == 1 && time.Since(job.Accepted) > longestWait:
		return in, fmt.Errorf("%w: it waited for more than %s", ErrRefused, longestWait)
	}
	if open, err := a.tickets.isOpen(ctx, a.status.Ticket); err != nil {
		return in, err
	} else if !open {
		a.metrics.refused.Inc()
		return in, fmt.Errorf("%w: the cluster does not list it as open, so it may have run before", ErrRefused)
	}
	return a.readInput(ctx)
}

func (a *attempt) readInput(ctx context.Context) (in input, err error) {
	var sealed []byte
	err = a.journal.Retry(ctx, func() (err error) {
		sealed, err = a.log.Input(ctx, a.status.Ticket)
		return err
	})
	if err == nil {
		err = a.sealer.open(sealed, &in, placeInput, a.status.Job.ID, a.status.Ticket)
	}
	if errors.Is(err, journal.ErrNoInput) || errors.Is(err, errBadSeal) {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return in, err
}

func (s *Service) logOf(job Job) *slog.Logger {
	return s.options.Log.With("job", job.ID, "type", job.Type, "namespace", job.Namespace, "target", job.Target, "submitter", job.Submitter)
}

// explainTo tells a member of system:masters why the cluster refused a job that they could have run themselves.
func explainTo(identity access.Identity, err error) error {
	if identity.IsMaster() && errors.Is(err, kube.ErrForbidden) {
		return fmt.Errorf("%w\nthe agent never acts as the group %s; bind a role to %s", err, access.Masters, identity.Name)
	}
	return err
}
