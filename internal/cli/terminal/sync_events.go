package terminal

import (
	"time"

	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/rollout"
)

// PrintSyncEvent prints an event of a sync as a line with its time. A failed verdict is followed by its evidence.
func PrintSyncEvent(s *Stream, event syncer.Event) {
	s.Printf("%s ", s.paint(faint, event.Time.Format(time.TimeOnly)))
	switch {
	case event.Type == syncer.EventVerdict:
		printSyncVerdict(s, event)
	case event.Type == syncer.EventCommit:
		s.Printf("%s\n", s.paint(strong, event.Message))
	case event.Type == syncer.EventSynced:
		s.Success(event.Message)
	case event.IsTrouble():
		s.Printf("%s %s\n", s.paint(caution, "!"), Sanitize(event.Message))
	default:
		s.Line(event.Message)
	}
}

func printSyncVerdict(s *Stream, event syncer.Event) {
	named := *event.Result
	named.Release = event.Namespace + "/" + event.Release
	took := Elapsed(time.Now().Add(-event.Took))
	if !event.IsTrouble() {
		printVerdict(s, &named, took)
		return
	}
	s.Printf("%s\n", s.paint(bad, "✗ "+releasePrefix(&named)+"did not arrive"))
	run := Run{options: RunOptions{Namespace: event.Namespace}}
	printVerdict(s, run.withLastingHints(event.Result, named.Rollback != nil), took)
	s.Printf("\n")
	if named.Rollback != nil {
		printRollback(s, &named, Elapsed(time.Now().Add(-event.RollbackTook)))
	}
}

// PrintSyncSummary prints a table of the releases that a single sync ran or could not leave synced, and counts the rest.
func PrintSyncSummary(s *Stream, summary syncer.Summary) error {
	rows := [][]string{{"RELEASE", "NAMESPACE", "STATE", "VERDICT", "CAUSE"}}
	for _, release := range summary.Releases {
		if release.Result == nil && release.Cause == "" && release.State == syncstate.Synced {
			continue
		}
		verdict := rollout.Verdict("-")
		if release.Result != nil {
			verdict = release.Result.Verdict
		}
		rows = append(rows, []string{release.Name, release.Namespace, string(release.State), string(verdict), release.Cause})
	}
	if len(rows) > 1 {
		s.Printf("\n")
		if err := s.table(rows); err != nil {
			return err
		}
	}
	if unchanged := len(summary.Releases) - (len(rows) - 1); unchanged > 0 && summary.Problem == "" {
		s.Line(Plural(unchanged, "release") + " unchanged")
	}
	return nil
}
