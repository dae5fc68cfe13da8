package repair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/internal/base/ellipsis"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// The reports of a release are stored in one annotation, so each is kept short.
const (
	mostNames      = 10
	longestName    = 200
	longestMessage = 500
)

// report makes a report, unless it only repeats the open one.
func (k *Keeper) report(turn *inspection, o *object, found plan.Finding, outcome syncstate.Outcome, message string) {
	report := syncstate.Drift{
		Object: o.id, Fields: firstNames(found.Fields, "fields"), By: firstNames(found.By, "managers"), Deleted: found.Deleted,
		At: k.now(), Outcome: outcome, Message: oneLine(message, longestMessage),
	}
	if isRepeat(o.report, report) {
		return
	}
	turn.reports = append(turn.reports, report)
	o.report = syncstate.Drift{}
	if report.IsOpen() {
		o.report = report
	}
}

func isRepeat(open, next syncstate.Drift) bool {
	isSameDrift := open.Deleted == next.Deleted && slices.Equal(open.Fields, next.Fields) && slices.Equal(open.By, next.By)
	return isSameDrift && open.Outcome == next.Outcome && open.Message == next.Message
}

func (k *Keeper) now() time.Time { return k.cluster.Now().UTC().Truncate(time.Second) }

// resolve says that the drift of an object's open report has gone, if it has one.
func (k *Keeper) resolve(turn *inspection, o *object) {
	if o.hasOpenReport() {
		turn.reports = append(turn.reports, k.resolved(o.report))
		o.report = syncstate.Drift{}
	}
}

// resolveUnclaimed closes the reports about objects that the release no longer has.
func (k *Keeper) resolveUnclaimed(turn *inspection) {
	for _, open := range turn.release.unclaimed {
		turn.reports = append(turn.reports, k.resolved(open))
	}
	turn.release.unclaimed = nil
}

func (k *Keeper) resolved(open syncstate.Drift) syncstate.Drift {
	open.At, open.Outcome, open.Message = k.now(), syncstate.Resolved, ""
	return open
}

func contestedMessage(found plan.Finding, next time.Time) string {
	// Kubernetes does not record who deleted an object or removed a field.
	who, what := cmp.Or(strings.Join(found.By, ", "), "something"), "changing"
	if found.Deleted {
		what = "deleting"
	}
	return fmt.Sprintf("%s keeps %s it, so repairs are backing off; the next is at %s", who, what, next.UTC().Format(time.RFC3339))
}

func firstNames(names []string, what string) []string {
	var first []string
	for _, name := range names[:min(len(names), mostNames)] {
		first = append(first, oneLine(name, longestName))
	}
	if more := len(names) - mostNames; more > 0 {
		first = append(first, fmt.Sprintf("%d more %s", more, what))
	}
	return first
}

func oneLine(text string, most int) string {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", "; ")), " ")
	return ellipsis.After(text, most)
}
