package syncer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/rollout"
)

// round gathers the runs that began while one commit was the newest, until people are told of them.
type round struct {
	commit tree.Commit
	// notifier has the receivers of the commit's own landfall.yaml.
	notifier *notify.Notifier
	running  int
	rows     map[key]notify.Release
	// hasFailure is set if one of the rows failed.
	hasFailure bool
	// isTold is set once the commit has had a report. It gets another only if a release is run again.
	isTold bool
	// left are the releases that were not at the commit, nor running for it, when a newer one came.
	left []notify.Release
}

// openRound is called while the loop is still at the commit before.
func (l *loop) openRound(s *snapshot) {
	next := &round{commit: s.tree.Commit, rows: map[key]notify.Release{}, isTold: s.tree.ID == l.status.Reported}
	if len(l.rounds) > 0 {
		last := l.rounds[len(l.rounds)-1]
		last.left = l.behind(last, fmt.Sprintf("commit %s took over", short(s.commit())))
	}
	if len(l.rounds) > 0 && slices.Equal(s.receivers, l.newest.receivers) {
		next.notifier = l.rounds[len(l.rounds)-1].notifier
	} else {
		warn := func(message string) { l.tell(Event{Type: EventWarning, Message: message}) }
		notifier, err := notify.New(s.receivers, notify.Options{Untrusted: true, Limits: l.options.NotifyLimits, Warn: warn})
		if err != nil {
			warn(err.Error())
		}
		next.notifier = notifier
	}
	l.rounds = append(l.rounds, next)
}

// closeRounds sends the reports that are due.
func (l *loop) closeRounds() {
	if len(l.rounds) == 0 {
		return
	}
	newest := l.rounds[len(l.rounds)-1]
	l.rounds = slices.DeleteFunc(l.rounds, func(r *round) bool {
		isOver := r != newest && r.running == 0
		if isOver && len(r.rows) > 0 {
			l.sendRound(r, r.left)
		}
		return isOver
	})
	if (len(newest.rows) > 0 || !newest.isTold) && l.isDue(newest) {
		l.recallRuns(newest)
		l.sendRound(newest, l.behind(newest, ""))
		newest.isTold = true
	}
	// After a restart only the source's head is read, so that is the commit to remember.
	if newest.isTold && l.source.problem == nil {
		l.status.Reported = newest.commit.ID
	}
}

// isDue reports whether the newest commit's report can be sent. It waits for all the releases, unless it has a failure to
// tell and only runs of older commits are left.
func (l *loop) isDue(newest *round) bool {
	holdsUp := func(e *entry) bool {
		isOfOlderCommit := e.task != nil && e.task.round != nil && e.task.round != newest
		return !e.isSettled && (!newest.hasFailure || !isOfOlderCommit)
	}
	isLastChance := l.isStopping && l.load.tasks == 0 && newest.hasFailure
	return isLastChance || !slices.ContainsFunc(l.wanted, holdsUp)
}

// recallRuns adds the releases that an earlier replica brought to a commit, and did not live to report.
func (l *loop) recallRuns(r *round) {
	for _, e := range l.wanted {
		if _, isRun := r.rows[e.key]; isRun || r.isTold || !e.isReady || e.state.Applied.Commit != nameOf(r.commit) {
			continue
		}
		record := e.heads.summary()
		result := &rollout.Result{Verdict: rollout.Unknown, Release: e.name, Revision: record.deployed}
		if record.isHealthy {
			result.Verdict = rollout.Healthy
		}
		r.rows[e.key] = notify.Release{Name: e.name, Namespace: e.namespace, Cluster: l.options.Cluster, Result: result}
	}
}

// behind lists the releases that a round has not run, and that are not at its commit all the same. With unstarted, it also
// gives that as the reason for those which have yet to have their turn.
func (l *loop) behind(r *round, unstarted string) (rows []notify.Release) {
	for _, e := range l.wanted {
		if _, isRun := r.rows[e.key]; isRun || e.isReady || e.task != nil && e.task.round == r {
			continue
		}
		row := notify.Release{Name: e.name, Namespace: e.namespace, Cluster: l.options.Cluster, State: inWords(e.phase)}
		switch e.phase {
		case syncstate.Progressing:
			row.State, row.Skipped = runSuperseded, unstarted
		case syncstate.Waiting, syncstate.Suspended:
			row.Skipped = cmp.Or(e.cause, "it is suspended")
		default:
			row.Error = e.cause
		}
		if row.Skipped != "" || row.Error != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

func (l *loop) sendRound(r *round, behind []notify.Release) {
	report := l.newReport(r.commit)
	// A release may have failed, or begun to wait, without a run of this replica's.
	isNews := func(e *entry) bool {
		return e.state.Attempt != nil && e.state.Attempt.Commit == nameOf(r.commit) || e.phase == Blocked && e.want.Commit == nameOf(r.commit)
	}
	report.Unchanged = len(r.rows) == 0 && !slices.ContainsFunc(l.wanted, isNews)
	report.Releases = append(slices.Collect(maps.Values(r.rows)), behind...)
	slices.SortFunc(report.Releases, func(a, b notify.Release) int { return cmp.Compare(a.Name, b.Name) })
	r.rows, r.hasFailure = map[key]notify.Release{}, false
	l.send(report, r.notifier)
}

func (l *loop) newReport(commit tree.Commit) notify.Report {
	return notify.Report{Name: l.id.Name, Source: l.id.URL, Environment: cmp.Or(l.options.Environment, l.status.Environment), Commit: commit}
}

// send tells the sync's own receivers, and those of the source, which may be nil.
func (l *loop) send(report notify.Report, ofSource *notify.Notifier) {
	if l.once {
		l.report = &report
	}
	isQueued := l.sending.add(func() {
		l.options.Notify.Send(context.Background(), report)
		ofSource.Send(context.Background(), report)
	})
	if !isQueued {
		l.tell(Event{Type: EventWarning, Message: "the receivers are too slow, and are not told of commit " + short(report.Commit.ID)})
	}
}
