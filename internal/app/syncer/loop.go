package syncer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/syncer/repair"
	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/source/tree"
)

// loop is a sync for as long as its Lease is surely ours. Other goroutines reach it only by post.
type loop struct {
	*Syncer
	lock *lease.Lock
	once bool
	// term ends when nothing may be written any more, and helping when the loop does.
	term, helping     context.Context
	helpers, removing sync.WaitGroup
	keeper            *repair.Keeper

	inbox

	scopes  map[string]*scope
	entries map[key]*entry
	// newest is the last valid commit, and wanted has its releases, each after those that it needs.
	newest *snapshot
	wanted []*entry
	source sourceState
	// polled is when the last poll ended, by the cluster's clock.
	polled time.Time
	load   load
	inputs *filescope.Budget
	// nextPass is when a wait ends, or zero.
	nextPass              time.Time
	isStopping, isSettled bool

	status syncstate.Status
	saving statusWriter
	// announced is the commit that was last said to be synced, while it still is.
	announced string
	// rounds are the commits whose report is still open, the newest last.
	rounds  []*round
	sending outbox
	// report is the last that a single sync has sent.
	report *notify.Report
}

func newLoop(s *Syncer, lock *lease.Lock, once bool) *loop {
	l := &loop{Syncer: s, lock: lock, once: once, scopes: map[string]*scope{}, entries: map[key]*entry{}, inputs: filescope.NewBudget()}
	l.posted = make(chan struct{}, 1)
	return l
}

// run returns once stop is closed or the term has ended, and every run has ended too. A single sync also returns once it
// has nothing left to do.
func (l *loop) run(term context.Context, stop <-chan struct{}) (Summary, error) {
	if err := l.readStatus(term); err != nil {
		return Summary{Sync: l.id}, err
	}
	l.tell(Event{Type: EventStarted, Message: fmt.Sprintf("sync %s follows %s", l.id.Name, l.id.URL)})
	l.term = engine.Together(term)
	helping, stopHelpers := context.WithCancel(l.term)
	l.helping = helping
	warn := func(message string) { l.tell(Event{Type: EventWarning, Message: message}) }
	l.keeper = repair.New(l.term, l.cluster, repair.Options{Warn: warn, OnDrift: l.noteDrift})
	l.watch(everywhere)
	l.startPolls()

	ended := term.Done()
	for !l.isDone() {
		var due <-chan time.Time
		if !l.nextPass.IsZero() {
			due = time.After(time.Until(l.nextPass))
		}
		select {
		case <-l.posted:
			if !l.drain() {
				continue
			}
		case <-due:
		case <-stop:
			l.isStopping, stop = true, nil
		case <-ended:
			l.isStopping, ended = true, nil
			if !errors.Is(context.Cause(term), context.Canceled) {
				warn("the sync's Lease could not be renewed, so its runs and repairs stop until it has that again")
			}
		}
		l.pass()
	}

	var err error
	if !l.isStopping {
		err = l.settleDrift(stop)
	}
	l.keeper.Close()
	stopHelpers()
	l.helpers.Wait()
	l.isStopping = true
	l.drain()
	summary := l.summary()
	l.letGo(l.newest)
	l.flushStatus()
	l.removing.Wait()
	l.sending.wait()
	return summary, errors.Join(l.source.problem, err, l.saving.err)
}

func (l *loop) isDone() bool {
	return l.load.tasks == 0 && (l.isStopping || l.once && l.source.isPolled && l.isSettled)
}

// settleDrift waits until each release has been compared with the cluster, and repaired.
func (l *loop) settleDrift(stop <-chan struct{}) error {
	ctx, cancel := context.WithCancel(l.helping)
	defer cancel()
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return l.keeper.Settle(ctx)
}

func (l *loop) readStatus(ctx context.Context) error {
	stored, err := syncstate.GetStatus(ctx, l.cluster, l.id)
	if err != nil && !errors.Is(err, record.ErrDamaged) {
		return fmt.Errorf("read the status of sync %s: %w", l.id.Name, err)
	}
	l.status, l.saving.stored = stored, stored
	l.status.Sync = l.id
	if l.followsAsBefore() && l.id.Ref == "" {
		l.status.Sync.Ref = stored.Sync.Ref
	}
	return nil
}

// followsAsBefore reports whether the stored status is of the same source and environment.
func (l *loop) followsAsBefore() bool {
	stored := l.saving.stored
	isSameEnvironment := l.options.Environment == "" || stored.Environment == l.options.Environment
	return stored.Sync.URL == l.id.URL && stored.Sync.Path == l.id.Path && isSameEnvironment
}

func (l *loop) startPolls() {
	p := &poller{options: l.options, sources: map[string]tree.Source{}, branch: l.status.Sync.Ref}
	l.helpers.Go(func() {
		defer p.close()
		found := func(result polled) { l.post(func() { l.notePoll(result) }) }
		if l.once {
			found(p.poll(l.helping))
		} else {
			p.follow(l.helping, l.wake, found)
		}
	})
	if l.once {
		return
	}
	requested := l.status.Requested
	l.helpers.Go(func() {
		// Without this watch a request waits for the next poll, which is no reason to stop.
		if err := syncstate.OnRequest(l.helping, l.cluster, l.id, requested, l.Wake); l.helping.Err() == nil {
			l.tell(Event{Type: EventWarning, Message: fmt.Sprintf("a webhook to a standby will wait for the next poll: %v", err)})
		}
	})
}

// noteDrift is called by the keeper, and not by the loop.
func (l *loop) noteDrift(namespace, release string, drift syncstate.Drift) {
	id := key{namespace, release}
	l.metrics.drift.WithLabelValues(string(drift.Outcome)).Inc()
	l.tellOf(id, Event{Type: EventDrift, Drift: &drift, Message: describeDrift(drift)})
	if l.once {
		l.post(func() { l.entry(id).drift = append(l.entry(id).drift, drift) })
	}
	_, err := syncstate.Update(l.term, l.cluster, namespace, release, func(state *syncstate.State) {
		if isKeptBy(*state, l.id) {
			state.NoteDrift(drift)
		}
	})
	if err != nil && l.term.Err() == nil {
		l.tellOf(id, Event{Type: EventWarning, Message: "the drift could not be stored: " + err.Error()})
	}
}
