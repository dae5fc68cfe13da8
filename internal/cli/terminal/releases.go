package terminal

import (
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/landfall-dev/landfall/graph"
)

// PrintReleases prints a table of releases. now is the time that their ages are counted to.
func PrintReleases(s *Stream, releases []graph.Summary, withNamespace bool, now time.Time) error {
	rows := [][]string{{"NAMESPACE", "NAME", "TOOL", "REVISION", "STATUS", "UPDATED", "CHART", "HEALTH", "CAUSE"}}
	for _, r := range releases {
		if !withNamespace {
			r.Namespace = ""
		}
		updated := ""
		if !r.Updated.IsZero() {
			updated = duration.HumanDuration(max(0, now.Sub(r.Updated))) + " ago"
		}
		rows = append(rows, []string{
			r.Namespace, r.Release, string(r.Tool), strconv.Itoa(r.Number), r.Status, updated, chartName(r.Chart), string(r.Verdict), r.Cause,
		})
	}
	return s.table(withoutEmptyColumns(rows))
}

// PrintHistory prints a table of a release's revisions.
func PrintHistory(s *Stream, revisions []graph.HistoryEntry) error {
	rows := [][]string{{"REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION", "OBJECTS", "DESCRIPTION"}}
	for _, r := range revisions {
		updated := r.Updated.Local().Format(time.DateTime)
		rows = append(rows, []string{
			strconv.Itoa(r.Number), updated, r.Status, chartName(r.Chart), r.Chart.AppVersion, strconv.Itoa(r.Objects), r.Description,
		})
	}
	return s.table(withoutEmptyColumns(rows))
}

// withoutEmptyColumns drops the columns that have only their heading.
func withoutEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}
