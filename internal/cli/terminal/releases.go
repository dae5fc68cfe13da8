package terminal

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/phrase"
)

// These are how many characters a table that is not wide gives to a name and to a message.
const (
	longestName    = 24
	longestMessage = 40
)

// PrintReleases prints a table of releases, and then a line for each whose last deploy failed or whose sync needs
// attention. now is the time that their ages are counted to.
func PrintReleases(s *Stream, releases []graph.Summary, withNamespace, wide bool, now time.Time) error {
	rows := [][]string{{
		"NAMESPACE", "NAME", "TOOL", "REVISION", "LAST DEPLOY", "UPDATED", "CHART", "BY", "COMMIT", "HEALTH NOW", "CAUSE",
		"SYNC", "SOURCE", "INPUT", "IMAGES", "MESSAGE",
	}}
	var notes, ofSources []string
	for _, r := range releases {
		info := r.Info
		if !withNamespace {
			r.Namespace = ""
		}
		updated := ""
		if !r.Updated.IsZero() {
			updated = duration.HumanDuration(max(0, now.Sub(r.Updated))) + " ago"
		}
		number := "-"
		if r.Number > 0 {
			number = strconv.Itoa(r.Number)
		}
		cells := originCellsOf(r.Revision, wide)
		if !wide {
			cells.images, cells.message = "", ""
		}
		rows = append(rows, []string{
			r.Namespace, r.Release, string(r.Tool), number, phrase.LastDeploy(r.Info), updated, chartName(r.Chart),
			cells.user, cells.commit, string(r.Verdict), r.Cause, phrase.SyncState(r.Sync), phrase.SyncSource(r.Sync),
			cells.digest, cells.images, cells.message,
		})
		for _, note := range listNotes(info, now) {
			notes = append(notes, s.paint(caution, "! "+path.Join(r.Namespace, r.Release))+": "+Sanitize(note))
		}
		if problem := phrase.SourceProblem(r.Sync, now); problem != "" {
			ofSources = append(ofSources, s.paint(caution, "!")+" "+Sanitize(problem))
		}
	}
	err := s.table(withoutEmptyColumns(rows))
	slices.Sort(ofSources)
	notes = append(notes, slices.Compact(ofSources)...)
	if len(notes) > 0 {
		s.Printf("\n%s\n", strings.Join(notes, "\n"))
	}
	return err
}

// PrintHistory prints a table of a release's revisions, and then the cause and the evidence of each that failed.
// lastFailure may be nil.
func PrintHistory(s *Stream, revisions []graph.HistoryEntry, lastFailure *graph.Failure, wide bool) error {
	rows := [][]string{{"REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION", "OBJECTS", "BY", "COMMIT", "INPUT", "IMAGES", "DESCRIPTION"}}
	// Where the images are known, they say more than an app version and a count do, and there is no room for all three.
	hasImages := slices.ContainsFunc(revisions, func(r graph.HistoryEntry) bool { return r.Images != "" })
	var earlier []string
	for _, r := range revisions {
		cells, objects := originCellsOf(r.Revision, wide), strconv.Itoa(r.Objects)
		if hasImages && !wide {
			r.Chart.AppVersion, objects, cells.images = "", "", imagesInShort(r.Images.List(), earlier)
		}
		earlier = r.Images.List()
		rows = append(rows, []string{
			strconv.Itoa(r.Number), r.Updated.Local().Format(time.DateTime), r.Status, chartName(r.Chart), r.Chart.AppVersion, objects,
			cells.user, cells.commit, cells.digest, cells.images, r.Description + labelled(": ", cells.message),
		})
	}
	err := s.table(withoutEmptyColumns(rows))
	for _, r := range revisions {
		if r.Forced != "" {
			s.Printf("\n%s revision %d was forced past the promotion gate: %s\n", s.paint(caution, "!"), r.Number, Sanitize(r.Forced))
		}
		switch {
		case lastFailure != nil && lastFailure.Number == r.Number:
			s.Printf("\n%s %s\n", s.paint(caution, "!"), Sanitize(phrase.Failure(lastFailure)))
		case r.Cause != "":
			s.Printf("\n%s %s\n", s.paint(caution, "!"), Sanitize(phrase.Result(r.Revision)+": "+r.Cause))
		}
		printRecorded(s, r.Cause, *cmp.Or(r.Problems, new([]health.Problem)))
	}
	return err
}

// originCells are a revision's origin in a table.
type originCells struct{ user, commit, digest, images, message string }

func originCellsOf(r graph.Revision, wide bool) originCells {
	if wide {
		return originCells{r.User, r.Commit, phrase.Digest(r.Digest), strings.Join(r.Images.List(), ","), r.Message}
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(r.Message), "\n")
	return originCells{
		user: clipped(phrase.User(r.User), longestName), commit: clipped(phrase.Commit(r.Commit), longestName),
		message: clipped(strings.TrimSpace(subject), longestMessage),
	}
}

func clipped(text string, longest int) string { return ansi.Truncate(Sanitize(text), longest, "…") }

// imagesInShort names one image without its registry, and counts the rest. It prefers one that the earlier revision lacked.
func imagesInShort(images, earlier []string) string {
	if len(images) == 0 {
		return ""
	}
	at := max(0, slices.IndexFunc(images, func(image string) bool { return !slices.Contains(earlier, image) }))
	name := Sanitize(phrase.Digest(path.Base(images[at])))
	// The tag is at the end, and is what changes.
	if excess := ansi.StringWidth(name) - longestName; excess > 0 {
		name = ansi.TruncateLeft(name, excess+1, "…")
	}
	if len(images) > 1 {
		name += fmt.Sprintf(" +%d", len(images)-1)
	}
	return name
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
