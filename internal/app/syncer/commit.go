package syncer

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/manifest"
)

// restateAfter is how long an outage keeps the words in which it was first told. They can differ at each poll, if only by a port.
const restateAfter = 10 * time.Minute

// removalDelay lets a commit's first writes go ahead of the removal of the files before it, which may be thousands.
const removalDelay = 2 * time.Second

// sourceState is what the last poll found.
type sourceState struct {
	isPolled bool
	problem  error
	// invalid is the commit that has the problem, if any, and toldAt when the problem was last told.
	invalid string
	toldAt  time.Time
}

func (l *loop) notePoll(result polled) {
	if l.isStopping {
		if result.snapshot != nil {
			_ = result.snapshot.tree.Close() // the folder is temporary
		}
		return
	}
	l.source.isPolled = true
	l.polled = stamp(l.cluster.Now())
	// The Lease is renewed anyway, whereas the status would cost a write at each poll.
	polled := l.polled.Format(time.RFC3339)
	l.lock.ReportProgress(func() string { return polled })
	if result.problem != nil {
		l.noteProblem(result)
		return
	}
	l.metrics.polls.WithLabelValues(pollOK).Inc()
	l.metrics.lastFetch.SetToCurrentTime()
	if l.source.problem != nil && l.source.invalid == "" {
		l.tell(Event{Type: EventSourceBack, Message: "the source can be read again"})
	}
	l.source = sourceState{isPolled: true}
	l.status.Problem, l.status.ProblemSince = "", time.Time{}
	if result.snapshot != nil {
		l.adopt(result.snapshot)
	}
}

// noteProblem changes no release: they all stay at the last valid commit.
func (l *loop) noteProblem(result polled) {
	kind := pollUnreachable
	if result.invalid.ID != "" {
		kind = pollInvalid
	}
	l.metrics.polls.WithLabelValues(kind).Inc()
	cause := op.Cause(nil, result.problem)
	if lines, isInput := errors.AsType[manifest.Errors](result.problem); isInput && len(lines) > 1 {
		cause = fmt.Sprintf("commit %s: %s", short(result.invalid.ID), cause)
	}
	isSame := l.source.problem != nil && l.source.invalid == result.invalid.ID
	l.source.problem, l.source.invalid = result.problem, result.invalid.ID
	if isSame && (cause == l.status.Problem || time.Since(l.source.toldAt) < restateAfter) {
		return
	}
	l.source.toldAt = time.Now()
	if l.status.Problem == "" {
		l.status.ProblemSince = stamp(l.cluster.Now())
	}
	l.status.Problem = cause
	l.tell(Event{Type: EventSourceProblem, Commit: result.invalid.ID, Message: "the source cannot be used, so nothing changes: " + cause})
	if result.invalid.ID != "" && result.invalid.ID != l.status.Reported {
		l.status.Reported = result.invalid.ID
		report := l.newReport(result.invalid)
		report.Problem = cause
		// The commit's own receivers cannot be read, so those of the last valid one are told.
		var receivers *notify.Notifier
		if len(l.rounds) > 0 {
			receivers = l.rounds[len(l.rounds)-1].notifier
		}
		l.send(report, receivers)
	}
}

// adopt makes a valid commit the one that the releases should be at.
func (l *loop) adopt(next *snapshot) {
	commit := next.commit()
	l.tell(Event{Type: EventCommit, Commit: commit, Message: describeCommit(next.tree.Commit)})
	l.openRound(next)
	next.users = 1
	l.letGo(l.newest)
	l.newest = next
	l.status.Commit, l.status.Sync.Ref, l.status.Environment = commit, next.ref, next.environment.Name

	earlier := map[*entry]*want{}
	for _, e := range l.wanted {
		earlier[e] = e.want
		e.want, e.release, e.needs, e.need = nil, nil, nil, nil
	}
	l.wanted = nil
	byName := map[string]*entry{}
	for i := range next.environment.Releases {
		release := &next.environment.Releases[i]
		e := l.entry(key{cmp.Or(release.Namespace, l.cluster.Namespace()), release.Name})
		e.release = release
		e.want = &want{
			Input: syncstate.Input{Digest: next.digests[i], Commit: commit}, repair: release.Repair, rollsBack: release.RollbackOnFailure,
		}
		if before := earlier[e]; before != nil && before.Digest == e.want.Digest {
			e.want.Commit = before.Commit
		} else {
			e.streak = 0
		}
		for _, name := range release.Needs {
			if needed := byName[name]; needed != nil {
				e.needs = append(e.needs, needed)
			}
		}
		byName[release.Name] = e
		l.wanted = append(l.wanted, e)
	}
}

// letGo removes a commit's files once nothing reads them. It accepts nil.
func (l *loop) letGo(s *snapshot) {
	if s == nil {
		return
	}
	s.users--
	if s.users == 0 {
		l.removing.Go(func() {
			delay.For(l.helping, removalDelay)
			_ = s.tree.Close() // the folder is temporary
		})
	}
}
