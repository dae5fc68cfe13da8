package job

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

var errStopping = errors.New("the agent is stopping")

// dispatcher decides which jobs this replica takes. Its fields belong to the goroutine in run.
type dispatcher struct {
	*Service
	// mine holds the jobs that this replica runs, by ID.
	mine map[string]*slot
	done chan finished
	// silences holds, for each job that another replica runs, how long nothing has been written to its chain.
	silences map[string]silence
	// cooldowns holds the jobs that were just tried, so that one whose state has not changed is not tried again at once.
	cooldowns map[string]cooldown
	lookedAt  time.Time
}

type slot struct {
	owner     string
	interrupt context.CancelCauseFunc
	// counts says whether the job counts against the concurrency. One that is claimed only to be cancelled does not.
	counts bool
}

// silence is a span of time in which a job's chain ended at the entry last.
type silence struct {
	last         uint64
	since, until time.Time
}

type cooldown struct {
	sequence uint64
	until    time.Time
}

type finished struct {
	id       string
	sequence uint64
}

func newDispatcher(s *Service) *dispatcher {
	return &dispatcher{
		Service:   s,
		mine:      map[string]*slot{},
		done:      make(chan finished),
		silences:  map[string]silence{},
		cooldowns: map[string]cooldown{},
	}
}

func (d *dispatcher) run(ctx context.Context) {
	// storing outlasts the jobs, so that they can record how they ended.
	storing, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	defer stopStoring()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var graceEnds <-chan time.Time
	for stopping := ctx.Done(); ctx.Err() == nil || len(d.mine) > 0; {
		d.dispatch(ctx, storing)
		select {
		case <-d.index.changed:
		case <-ticker.C:
		case job := <-d.done:
			delete(d.mine, job.id)
			d.cooldowns[job.id] = cooldown{job.sequence, time.Now().Add(time.Second)}
		case <-stopping:
			stopping = nil
			graceEnds = time.After(d.options.Grace)
		case <-graceEnds:
			for _, slot := range d.mine {
				slot.interrupt(errStopping)
			}
			defer time.AfterFunc(trustFor, stopStoring).Stop()
		}
	}
}

// dispatch starts the jobs that can run now, and interrupts those that are cancelled. A job is in turn if no older open
// job shares a target with it.
func (d *dispatcher) dispatch(ctx, storing context.Context) {
	open := d.index.unfinished()
	free := d.options.Concurrency
	loads := map[string]load{}
	for _, slot := range d.mine {
		if slot.counts {
			free--
			loads[slot.owner] = load{here: loads[slot.owner].here + 1}
		}
	}
	d.observeHeartbeats(ctx, open)
	busy := map[string]bool{}
	var ready []indexed
	for _, job := range open {
		inTurn := !slices.ContainsFunc(job.Targets, func(target string) bool { return busy[target] })
		for _, target := range job.Targets {
			busy[target] = true
		}
		slot := d.mine[job.Job.ID]
		if slot != nil || job.Job.State == Running {
			loads[job.Owner] = load{loads[job.Owner].here, loads[job.Owner].everywhere + 1}
		}
		switch {
		case slot != nil && job.Job.Cancelling:
			slot.interrupt(ErrCancelled)
		case slot != nil || ctx.Err() != nil || d.journal.Err() != nil || !d.isClaimable(job):
		case job.Job.Cancelling:
			d.start(storing, job, false)
		case inTurn:
			ready = append(ready, job)
		}
	}
	for _, job := range choose(ready, loads, free, d.options.Share) {
		d.start(storing, job, true)
	}
}

// isClaimable reports whether a job is queued, or was left behind by a replica that has gone.
func (d *dispatcher) isClaimable(job indexed) bool {
	if tried := d.cooldowns[job.Job.ID]; job.sequence <= tried.sequence && time.Now().Before(tried.until) {
		return false
	}
	// Only one process at a time has an embedded journal, so whoever ran the job is gone.
	quiet := d.silences[job.Job.ID]
	return job.Job.State == Queued || !d.log.IsShared() || quiet.until.Sub(quiet.since) >= takeOverAfter
}

// observeHeartbeats notes how long the other replicas' jobs have been silent. It uses only this replica's clock, since
// clocks may differ. Time in which the store did not answer is not counted as silence.
func (d *dispatcher) observeHeartbeats(ctx context.Context, open []indexed) {
	if time.Since(d.lookedAt) < time.Second {
		return
	}
	d.lookedAt = time.Now()
	for id, tried := range d.cooldowns {
		if d.lookedAt.After(tried.until) {
			delete(d.cooldowns, id)
		}
	}
	before := d.silences
	d.silences = map[string]silence{}
	for _, job := range open {
		if job.Job.State != Running || d.mine[job.Job.ID] != nil || !d.log.IsShared() {
			continue
		}
		asked := time.Now()
		last, err := d.log.LastOfChain(ctx, job.Job.ID)
		if err != nil {
			return
		}
		quiet, heard := before[job.Job.ID]
		if !heard || quiet.last != last {
			quiet = silence{last: last, since: time.Now()}
		}
		quiet.until = asked
		d.silences[job.Job.ID] = quiet
	}
}

func (d *dispatcher) start(storing context.Context, job indexed, counts bool) {
	ctx, interrupt := context.WithCancelCause(context.WithoutCancel(storing))
	if job.Job.Cancelling {
		interrupt(ErrCancelled)
	}
	d.mine[job.Job.ID] = &slot{job.Owner, interrupt, counts}
	silentAt := d.silences[job.Job.ID].last
	go func() {
		defer interrupt(nil)
		sequence := job.sequence
		a, err := d.beginAttempt(storing, job, silentAt)
		if err == nil {
			err = a.run(ctx, storing)
			sequence = a.claim.end()
		}
		switch {
		case errors.Is(err, journal.ErrOvertaken) && a != nil:
			d.logOf(job.Job).Warn("another replica has taken the job over")
		case err != nil && !errors.Is(err, journal.ErrOvertaken):
			d.logOf(job.Job).Error("cannot go on with the job; it will be taken up again", "error", err)
		}
		d.done <- finished{job.Job.ID, sequence}
	}()
}
