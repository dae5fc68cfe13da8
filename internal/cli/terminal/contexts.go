package terminal

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/rollout"
)

// ContextListing is what one context runs.
type ContextListing struct {
	Context string `json:"context"`
	// Namespace is empty for all of them.
	Namespace string `json:"namespace,omitempty"`
	// Error says why the context could not be read.
	Error string `json:"error,omitempty"`
	graph.Listing
	// Now is by the cluster's clock.
	Now time.Time `json:"-"`
}

// PrintContexts prints a row for each release and a column for each context, or with wide each context's whole table.
func PrintContexts(out, notices *Stream, listings []ContextListing, withNamespace, wide bool) (err error) {
	hasReleases := slices.ContainsFunc(listings, func(l ContextListing) bool { return len(l.Releases) > 0 })
	switch {
	case wide:
		err = printEachContext(out, listings, withNamespace)
	case hasReleases:
		err = printSideBySide(out, listings, withNamespace)
	}
	for _, l := range listings {
		for _, warning := range l.Warnings {
			notices.Warning("context " + l.Context + ": " + warning)
		}
		switch {
		case l.Error != "":
			notices.Line(fmt.Sprintf("error: context %s: %s", l.Context, l.Error))
		case len(l.Releases) == 0 && withNamespace:
			notices.Line(fmt.Sprintf("context %s: no releases in any namespace", l.Context))
		case len(l.Releases) == 0:
			notices.Line(fmt.Sprintf("context %s: no releases in namespace %s; -A looks in all of them", l.Context, l.Namespace))
		}
	}
	return err
}

func printEachContext(s *Stream, listings []ContextListing, withNamespace bool) error {
	gap := ""
	for _, l := range listings {
		if len(l.Releases) == 0 {
			continue
		}
		s.Printf("%s%s\n", gap, s.paint(strong, "context "+l.Context))
		gap = "\n"
		if err := PrintReleases(s, l.Releases, withNamespace, true, l.Now); err != nil {
			return err
		}
	}
	return nil
}

func printSideBySide(s *Stream, listings []ContextListing, withNamespace bool) error {
	heading, absent := []string{"NAMESPACE", "NAME"}, []string{}
	for _, l := range listings {
		heading = append(heading, l.Context)
		absent = append(absent, map[bool]string{true: "-", false: "(cannot be read)"}[l.Error == ""])
	}
	// Without -A each context has its own namespace, so the name alone makes a row.
	byName := map[[2]string][]string{}
	var notes []string
	for i, l := range listings {
		notes = append(notes, l.notes(s)...)
		for _, r := range l.Releases {
			name := [2]string{"", r.Release}
			if withNamespace {
				name[0] = r.Namespace
			}
			if byName[name] == nil {
				byName[name] = slices.Clone(absent)
			}
			// Helm and Landfall can each have a release of the name.
			byName[name][i] = strings.TrimPrefix(byName[name][i]+"; "+releaseCell(r), "-; ")
		}
	}
	rows := [][]string{heading}
	for _, name := range slices.SortedFunc(maps.Keys(byName), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		rows = append(rows, slices.Concat(name[:], byName[name]))
	}
	err := s.table(withoutEmptyColumns(rows))
	if len(notes) > 0 {
		s.Printf("\n%s\n", strings.Join(notes, "\n"))
	}
	return err
}

// releaseCell gives a release's version, its state and its health.
func releaseCell(r graph.Summary) string {
	version := strings.TrimSpace(chartName(r.Chart) + " " + originCellsOf(r.Revision, false).commit)
	if version == "" && r.Number > 0 {
		version = fmt.Sprintf("revision %d", r.Number)
	}
	words := []string{version, phrase.SyncState(r.Sync), string(r.Verdict)}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// notes are those of the context's own list, and the causes of ill health that its cells have no room for.
func (l ContextListing) notes(s *Stream) []string {
	var notes, ofSources []string
	for _, r := range l.Releases {
		texts := listNotes(r.Info, l.Now)
		if r.Verdict != rollout.Healthy && r.Cause != "" {
			texts = append(texts, r.Cause)
		}
		for _, text := range texts {
			notes = append(notes, s.paint(caution, "! "+l.Context+": "+path.Join(r.Namespace, r.Release))+": "+Sanitize(text))
		}
		if problem := phrase.SourceProblem(r.Sync, l.Now); problem != "" {
			ofSources = append(ofSources, s.paint(caution, "! "+l.Context)+": "+Sanitize(problem))
		}
	}
	slices.Sort(ofSources)
	return append(notes, slices.Compact(ofSources)...)
}
