package syncer

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/source/tree"
	"github.com/landfall-dev/landfall/rollout"
)

// EventType says what an [Event] reports.
type EventType string

// The types of event.
const (
	EventStarted EventType = "started"
	EventStandby EventType = "standby"
	// EventCommit is a commit that was fetched and valid, and EventSynced one at which all releases are synced.
	EventCommit EventType = "commit"
	EventSynced EventType = "synced"
	// EventSourceProblem comes once for each problem, and EventSourceBack when there is none any more.
	EventSourceProblem EventType = "sourceProblem"
	EventSourceBack    EventType = "sourceBack"
	// EventVerdict has the Result of a run.
	EventVerdict EventType = "verdict"
	// EventRelease says what a release does next, or why it does nothing.
	EventRelease EventType = "release"
	EventDrift   EventType = "drift"
	EventWarning EventType = "warning"
)

// Event is one thing that happened in a sync. Its text holds no secrets.
type Event struct {
	Time time.Time `json:"time"`
	Type EventType `json:"type"`
	// Message is a whole line, which names the release.
	Message   string           `json:"message"`
	Commit    string           `json:"commit,omitempty"`
	Namespace string           `json:"namespace,omitempty"`
	Release   string           `json:"release,omitempty"`
	State     syncstate.Phase  `json:"state,omitempty"`
	Result    *rollout.Result  `json:"result,omitempty"`
	Drift     *syncstate.Drift `json:"drift,omitempty"`
	// Took is the time to the verdict, and RollbackTook that of the rollback after it.
	Took, RollbackTook time.Duration `json:"-"`
}

// IsTrouble reports whether the event may need someone's attention.
func (e Event) IsTrouble() bool {
	switch e.Type {
	case EventSourceProblem, EventWarning:
		return true
	case EventVerdict:
		return !isGood(e.Result)
	case EventDrift:
		return e.Drift.IsOpen()
	}
	return e.State != "" && e.State != syncstate.Synced && e.State != syncstate.Progressing
}

func (s *Syncer) tell(event Event) {
	event.Time = time.Now()
	s.telling.Lock()
	defer s.telling.Unlock()
	if s.options.OnEvent != nil {
		s.options.OnEvent(event)
		return
	}
	level := slog.LevelInfo
	if event.IsTrouble() {
		level = slog.LevelWarn
	}
	attributes := []slog.Attr{slog.String("sync", s.id.Name), slog.String("event", string(event.Type))}
	for _, pair := range [][2]string{
		{"commit", event.Commit}, {"namespace", event.Namespace}, {"release", event.Release}, {"state", string(event.State)},
	} {
		if pair[1] != "" {
			attributes = append(attributes, slog.String(pair[0], pair[1]))
		}
	}
	s.options.Log.LogAttrs(context.Background(), level, event.Message, attributes...)
}

// tellOf reports an event of a release. The message is put after the release's name.
func (s *Syncer) tellOf(release key, event Event) {
	event.Namespace, event.Release = release.namespace, release.name
	event.Message = release.String() + ": " + event.Message
	s.tell(event)
}

func short(commit string) string { return phrase.Digest(phrase.Commit(commit)) }

func describeCommit(commit tree.Commit) string {
	text := "commit " + short(nameOf(commit))
	if commit.Author != "" {
		text += " by " + commit.Author
	}
	return strings.TrimSuffix(text+": "+commit.Subject, ": ")
}

// describeAttempt says what becomes of an input that has not been applied, and what a person can do about it.
func describeAttempt(release key, attempt *syncstate.Attempt, now time.Time) string {
	resume := fmt.Sprintf("'landfall resume %s -n %s'", release.name, release.namespace)
	commit := short(attempt.Commit)
	switch attempt.Phase {
	case syncstate.Held:
		return fmt.Sprintf("commit %s is held until the input changes or %s: %s", commit, resume, attempt.Cause)
	case syncstate.PruneHeld:
		return fmt.Sprintf("commit %s waits for %s: %s", commit, resume, attempt.Cause)
	case syncstate.Retrying:
		wait := max(0, attempt.NextTry.Sub(now)).Round(time.Second)
		return fmt.Sprintf("commit %s is tried again in %s (try %d failed): %s", commit, wait, attempt.Tries, attempt.Cause)
	case syncstate.Waiting:
		return fmt.Sprintf("commit %s waits: %s", commit, attempt.Cause)
	}
	return fmt.Sprintf("commit %s is rolling out", commit)
}

func describeDrift(drift syncstate.Drift) string {
	text := drift.Object.Short() + " was deleted"
	if !drift.Deleted {
		text = strings.TrimSuffix(drift.Object.Short()+" drifted in "+strings.Join(drift.Fields, ", "), " in ")
	}
	if len(drift.By) > 0 {
		text += ", written by " + strings.Join(drift.By, ", ")
	}
	outcome := map[syncstate.Outcome]string{
		syncstate.Repaired: "repaired", syncstate.Reported: "not repaired",
		syncstate.Contested: "it keeps coming back", syncstate.RepairFailed: "the repair failed",
		syncstate.Resolved: "that has been undone",
	}[drift.Outcome]
	return strings.TrimSuffix(text+"; "+outcome+": "+drift.Message, ": ")
}

func describeSuspension(release key, suspension *syncstate.Suspension) string {
	text := "suspended"
	if suspension.By != "" {
		text += " by " + suspension.By
	}
	text += fmt.Sprintf(" until 'landfall resume %s -n %s'", release.name, release.namespace)
	return strings.TrimSuffix(text+": "+suspension.Reason, ": ")
}
