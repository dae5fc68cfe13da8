package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
)

type historyView struct {
	heading
	Revisions []revisionView // newest first
	From, To  int
	// Comparison is nil if there is none to show. Diffs are those of its objects, and then of its hooks.
	Comparison *graph.Comparison
	Diffs      []diffView
	ErrorText  string
}

type revisionView struct {
	graph.HistoryEntry
	DiffURL, RunURL, RollbackURL string
	Logs                         []string
}

func historyPage(v *visit) (*page, error) {
	g, err := v.watchRelease()
	if err != nil {
		return nil, err
	}
	entries, err := v.historyOf(g)
	if err != nil {
		return nil, err
	}
	view := historyView{heading: v.headingOf(g, "history")}
	for i, entry := range slices.Backward(entries) {
		revision := revisionView{HistoryEntry: entry, RollbackURL: v.offerRollbackTo(g, entry)}
		for _, problem := range *cmp.Or(entry.Problems, new([]health.Problem)) {
			revision.Logs = append(revision.Logs, v.concealProblem(problem, g.Namespace).Logs...)
		}
		number := strconv.Itoa(entry.Number)
		if i > 0 {
			revision.DiffURL = v.here("from", strconv.Itoa(entries[i-1].Number), "to", number) + "#compare"
		}
		if g.Tool == graph.Landfall {
			revision.RunURL = runURL(g, entry.Number)
		}
		view.Revisions = append(view.Revisions, revision)
	}
	if len(entries) > 1 {
		view.From = v.number("from", view.Revisions[1].Number)
		view.To = v.number("to", view.Revisions[0].Number)
		if err := v.compare(g, &view); err != nil {
			view.ErrorText = err.Error()
		}
	}
	return &page{Title: "History of " + g.Release, Section: "releases", template: "history", view: view}, nil
}

func (v *visit) compare(g *graph.Graph, view *historyView) error {
	type compared struct {
		*graph.Comparison
		sides objectdiff.Sides
	}
	from, to := view.From, view.To
	found, err := readRecords(v, g, fmt.Sprint("diff ", from, to), func(ctx context.Context, caller *access.Caller) (compared, error) {
		ctx, sides := objectdiff.KeepSides(ctx)
		comparison, err := graph.Compare(ctx, caller.Cluster, g.Ref(), from, to)
		return compared{comparison, sides}, err
	})
	if err != nil {
		return err
	}
	view.Comparison = found.Comparison
	view.Diffs, err = v.showDiffs(slices.Concat(found.Objects, found.Hooks), found.sides)
	for i := range view.Diffs {
		view.Diffs[i].IsHook = i >= len(found.Objects)
	}
	return err
}

// historyOf returns the revisions, oldest first. All but their problems are fit to show.
func (v *visit) historyOf(g *graph.Graph) ([]graph.HistoryEntry, error) {
	entries, err := readRecords(v, g, "history", func(ctx context.Context, caller *access.Caller) ([]graph.HistoryEntry, error) {
		return graph.History(ctx, caller.Cluster, g.Ref())
	})
	entries = slices.Clone(entries)
	for i, entry := range entries {
		entries[i].Cause, entries[i].Description = v.concealStored(g.Namespace, entry.Cause), v.descriptionOf(g, entry.Revision)
	}
	return entries, err
}

// descriptionOf hides the secrets in Helm's description of a failure, which quotes the error. No other has any.
func (v *visit) descriptionOf(g *graph.Graph, revision graph.Revision) string {
	if g.Tool == graph.Helm && revision.Status == string(helm.Failed) {
		return v.concealStored(g.Namespace, revision.Description)
	}
	return revision.Description
}

// readRecords fetches something from a release's records. It fetches again only when the latest revision changes. The number
// alone would not do, since a release that is deleted and made again counts from 1.
func readRecords[T any](v *visit, g *graph.Graph, what string, fetch func(context.Context, *access.Caller) (T, error)) (T, error) {
	name := fmt.Sprintf("%s of %q at %d %s %d %s", what, g.Ref(), g.Number, g.Status, g.Updated.UnixNano(), g.Digest)
	return observe(v, name, func(ctx context.Context, caller *access.Caller, publish func(T)) error {
		value, err := fetch(ctx, caller)
		if err == nil {
			publish(value)
		}
		return err
	})
}

func (v *visit) number(parameter string, fallback int) int {
	if number, err := strconv.Atoi(v.query.Get(parameter)); err == nil && number > 0 {
		return number
	}
	return fallback
}
