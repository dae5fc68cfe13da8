package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// lockEvery is as often as a run renews its lock, and with that its progress.
	lockEvery   = 2 * time.Second
	mostAwaited = 12
)

type runsView struct {
	heading
	Runs []runView
}

type runView struct {
	graph.HistoryEntry
	Timeline    timelineView
	ProblemList problemsView
	// Awaited are the objects that a run which is under way has yet to see healthy.
	Awaited []graph.Node
	// Hidden is set if the run is under way, and the user may not read its progress.
	Hidden bool
}

// runPage shows the run of one revision. By default that is the latest, after the failure that it undid, if it is a rollback.
func runPage(v *visit) (*page, error) {
	g, err := v.watchRelease()
	if err != nil {
		return nil, err
	}
	if g.Tool != graph.Landfall {
		return nil, fmt.Errorf("%w: Helm keeps no timeline of its runs", kube.ErrNotFound)
	}
	view := runsView{heading: v.headingOf(g, "run")}
	entries, err := v.historyOf(g)
	if err != nil {
		return nil, err
	}
	shown := []int{g.Number}
	if asked := v.number("revision", 0); asked != 0 {
		shown = []int{asked}
	} else if g.LastFailure != nil {
		shown = append(shown, g.LastFailure.Number)
	}
	for _, entry := range entries {
		if !slices.Contains(shown, entry.Number) {
			continue
		}
		run, err := v.showRun(view.Graph, entry)
		if err != nil {
			return nil, err
		}
		view.Runs = append(view.Runs, run)
	}
	return &page{Title: "Run of " + g.Release, Section: "releases", template: "run", view: view}, nil
}

func (v *visit) showRun(g *graph.Graph, entry graph.HistoryEntry) (runView, error) {
	read := func(ctx context.Context, caller *access.Caller) ([]timeline.Phase, error) {
		return storedPhases(ctx, caller.Cluster, g.Ref(), entry.Number)
	}
	phases, err := readRecords(v, g, fmt.Sprint("phases ", entry.Number), read)
	if err != nil {
		return runView{}, err
	}
	run := runView{HistoryEntry: entry}
	var problems []health.Problem
	if entry.Problems != nil {
		problems = *entry.Problems
	}
	underWay := g.UnderWay && entry.Number == g.Number
	if underWay {
		live, err := v.livePhases(g)
		if len(live) > 0 {
			phases = live
		}
		run.Hidden, problems = err != nil, g.Problems
		run.Awaited = filter.Keep(g.Objects, func(n graph.Node) bool { return n.Origin == graph.FromManifest && n.Health != health.Healthy })
		run.Awaited = run.Awaited[:min(len(run.Awaited), mostAwaited)]
	}
	if len(phases) > 0 {
		run.Timeline = showPhases(fmt.Sprint("run-", entry.Number), phases, phases[0].Began, !underWay)
	}
	for i, phase := range run.Timeline.Phases {
		run.Timeline.Phases[i].Notes = nil
		for _, note := range phase.Notes {
			run.Timeline.Phases[i].Notes = append(run.Timeline.Phases[i].Notes, v.concealStored(g.Namespace, note))
		}
	}
	run.ProblemList = v.showProblems(problems, g.Namespace, objectURL)
	return run, nil
}

// storedPhases returns none for a revision that is gone or cannot be read. Its entry in the history says so.
func storedPhases(ctx context.Context, cluster *kube.Cluster, ref graph.Ref, number int) ([]timeline.Phase, error) {
	heads, err := record.Heads(ctx, cluster, ref.Namespace, ref.Name)
	i := slices.IndexFunc(heads, func(head record.Head) bool { return head.Number == number && head.Err == nil })
	if i < 0 {
		return nil, err
	}
	revision, err := record.Load(ctx, cluster, heads[i])
	if err != nil {
		return nil, err
	}
	return revision.Phases, nil
}

// livePhases returns those of the run that holds the release's lock.
func (v *visit) livePhases(g *graph.Graph) ([]timeline.Phase, error) {
	namespace, name := g.Namespace, lease.OfRelease(g.Release)
	read := func(ctx context.Context, caller *access.Caller) ([]timeline.Phase, error) {
		holder, err := lease.Read(ctx, caller.Cluster, namespace, name)
		return timeline.FromLock(holder.Progress), err
	}
	return observe(v, fmt.Sprint("lock ", namespace, "/", name, " at ", g.Number), poll(lockEvery, read))
}
