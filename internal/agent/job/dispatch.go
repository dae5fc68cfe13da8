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
	mine map[string]*slot
	done chan finished
	// silences holds, for jobs that are not this replica's, since when their chain has ended where it does.
	silences map[string]silence
	// passed holds the state in which a job was last tried, so that it is not tried again at once.
	passed   map[string]passed
	lookedAt time.Time
}

type slot struct {
	owner     string
	interrupt context.CancelCauseFunc
	// counts is false for a job that is only taken in order to be ended.
	counts bool
}

type silence struct {
	last         uint64
	since, until time.Time
}

type passed struct {
	sequence uint64
	until    time.Time
}

type finished struct {
	id       string
	sequence uint64
}

func newDispatcher(s *Service) *dispatcher {
	return &dispatcher{Service: s, mine: map[string]*slot{}, done: make(chan finished), silences: map[string]silence{}, passed: map[string]passed{}}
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
			d.passed[job.id] = passed{job.sequence, time.Now().Add(time.Second)}
		case <-stopping:
			stopping, graceEnds = nil, time.After(d.options.Grace)
		case <-graceEnds:
			for _, slot := range d.mine {
				slot.interrupt(errStopping)
			}
			defer time.AfterFunc(trustFor, stopStoring).Stop()
		}
	}
}

func (d *dispatcher) dispatch(ctx, storing context.Context) {
	open, free, loads := d.index.unfinished(), d.options.Concurrency, map[string]load{}
	for _, slot := range d.mine {
		if slot.counts {
			free--
			loads[slot.owner] = load{here: loads[slot.owner].here + 1}
		}
	}
	d.listen(ctx, open)
	busy := map[string]bool{}
	var ready []known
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
		case slot != nil || ctx.Err() != nil || d.journal.Err() != nil || !d.isVacant(job):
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

func (d *dispatcher) isVacant(job known) bool {
	if tried := d.passed[job.Job.ID]; job.sequence <= tried.sequence && time.Now().Before(tried.until) {
		return false
	}
	// Only one process at a time has an embedded journal, so whoever ran the job is gone.
	quiet := d.silences[job.Job.ID]
	return job.Job.State == Queued || !d.log.IsShared() || quiet.until.Sub(quiet.since) >= takeOverAfter
}

// listen notes which of the other replicas' jobs have fallen silent. It goes by this replica's clock alone, and a
// time in which the store did not answer counts for nothing.
func (d *dispatcher) listen(ctx context.Context, open []known) {
	if time.Since(d.lookedAt) < time.Second {
		return
	}
	d.lookedAt = time.Now()
	for id, tried := range d.passed {
		if d.lookedAt.After(tried.until) {
			delete(d.passed, id)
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

func (d *dispatcher) start(storing context.Context, job known, counts bool) {
	ctx, interrupt := context.WithCancelCause(context.WithoutCancel(storing))
	if job.Job.Cancelling {
		interrupt(ErrCancelled)
	}
	d.mine[job.Job.ID] = &slot{job.Owner, interrupt, counts}
	silentAt := d.silences[job.Job.ID].last
	go func() {
		defer interrupt(nil)
		sequence := job.sequence
		a, err := d.claim(storing, job, silentAt)
		if err == nil {
			err = a.run(ctx, storing)
			sequence = a.hold.end()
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
