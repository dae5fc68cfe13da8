package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/console/diagram"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

const syncsEvery = 3 * time.Second

type syncsView struct {
	Search, Namespace string
	// Confined are the namespaces that are shown because the user may not list them all.
	Confined        []string
	Syncs           []syncView
	Receipt         receipt
	CSRF, ErrorText string
}

type syncView struct {
	*syncer.Overview
	// Looked says how long ago the last poll was, and SourceProblem why the source cannot be used.
	Looked, SourceProblem string
	PollURL               string
	Rows                  []syncedRow
}

type syncedRow struct {
	graph.Info
	Key                   string
	Notes                 []string
	Repairs               []graph.SyncDrift
	HasOpenDrift          bool
	SuspendURL, ResumeURL string
}

// syncListing is the syncs that one user sees, and what that user may do to them.
type syncListing struct {
	confined []string
	syncs    []*syncer.Overview
	rights   map[access.Right]bool
}

func syncsPage(v *visit) (*page, error) {
	view := &syncsView{
		Search: v.query.Get("q"), Namespace: strings.TrimSpace(v.query.Get("namespace")), Receipt: v.receipt(), CSRF: v.session.ID,
	}
	p := &page{Title: "Syncs", Section: "syncs", template: "syncs", view: view}
	listing, err := v.listSyncs(view.Namespace, view.Receipt.At)
	if err != nil {
		// The error is shown below the filter, since choosing another namespace may solve it.
		view.ErrorText, p.status = err.Error(), statusOf(err)
		return p, nil
	}
	view.Confined = listing.confined
	for _, overview := range listing.syncs {
		if shown, matches := v.showSync(overview, listing, view.Search); matches {
			view.Syncs = append(view.Syncs, shown)
		}
	}
	return p, nil
}

// listSyncs shares no listing that was read before the user's last action, so that the page shows its result at once.
func (v *visit) listSyncs(namespace string, acted time.Time) (syncListing, error) {
	if namespace != "" {
		if err := checkNamespace(namespace); err != nil {
			return syncListing{}, err
		}
	}
	configured := v.agent.Syncs
	read := func(ctx context.Context, caller *access.Caller) (syncListing, error) {
		return readSyncs(ctx, caller, namespace, configured())
	}
	return observe(v, fmt.Sprint("syncs ", namespace, " ", acted.UnixNano()), poll(syncsEvery, read))
}

func readSyncs(
	ctx context.Context, caller *access.Caller, namespace string, configured []syncstate.Status,
) (listing syncListing, err error) {
	namespaces := []string{namespace}
	if namespace == "" {
		namespaces, err = readableNamespaces(ctx, caller, configured)
		if err != nil {
			return listing, err
		}
		if namespaces[0] != "" {
			listing.confined = namespaces
		}
	}
	listing.syncs, err = syncer.Overviews(ctx, caller.Cluster, namespaces)
	if err != nil {
		return listing, err
	}
	for _, status := range configured {
		if namespaces[0] == "" || slices.Contains(namespaces, status.Sync.Namespace) {
			listing.addConfigured(status)
		}
	}
	listing.rights, err = syncRights(ctx, caller, listing.syncs)
	return listing, err
}

// addConfigured adds what only this agent knows: a sync that the cluster refuses can store nothing there.
func (l *syncListing) addConfigured(status syncstate.Status) {
	at := slices.IndexFunc(l.syncs, func(o *syncer.Overview) bool {
		return o.Sync.Name == status.Sync.Name && o.Sync.Namespace == status.Sync.Namespace
	})
	if at < 0 {
		at = len(l.syncs)
		l.syncs = append(l.syncs, &syncer.Overview{Status: syncstate.Status{Sync: status.Sync, Environment: status.Environment}})
	}
	if o := l.syncs[at]; status.Problem != "" && (!o.IsStored && o.Runner == nil || o.IsStopped()) {
		o.Runner, o.Warning = cmp.Or(o.Runner, &syncer.Runner{}), "this agent cannot start it: "+status.Problem
	}
}

// showSync keeps the releases that match the search, and puts those first that do not simply follow the source.
func (v *visit) showSync(o *syncer.Overview, listing syncListing, search string) (view syncView, matches bool) {
	now := v.caller.Cluster.Now()
	view = syncView{Overview: o, SourceProblem: phrase.SourceProblem(&graph.Sync{Source: graph.SyncSource{
		Name: o.Sync.Name, Namespace: o.Sync.Namespace, Problem: o.Problem, ProblemSince: o.ProblemSince,
	}}, now)}
	if polled := o.LastPoll(); !polled.IsZero() {
		view.Looked = duration.HumanDuration(max(0, now.Sub(polled)))
	}
	if o.IsStored && !o.IsStopped() && listing.allows(rightsToPoll(o.Sync)) {
		view.PollURL = v.withFilter("/syncs/" + o.Sync.Namespace + "/" + o.Sync.Name + "/poll")
	}
	words := strings.Join([]string{o.Sync.Name, o.Sync.Namespace, o.Sync.URL, o.Environment}, " ")
	for _, release := range o.Releases {
		if hasWords(strings.Join([]string{words, release.Release, release.Namespace, phrase.SyncState(release.Sync)}, " "), search) {
			row := v.showSynced(release, listing, now)
			if release.Sync.Source.Name != o.Sync.Name {
				// It is blocked here, and may have its own row under the sync that keeps it.
				row.Key = diagram.Anchor(release.Ref(), o.Sync)
			}
			view.Rows = append(view.Rows, row)
		}
	}
	rank := func(row syncedRow) int {
		if row.Sync.State == string(syncstate.Synced) && !row.HasOpenDrift {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(view.Rows, func(a, b syncedRow) int { return rank(a) - rank(b) })
	return view, len(view.Rows) > 0 || hasWords(words, search)
}

func (v *visit) showSynced(release graph.Info, listing syncListing, now time.Time) syncedRow {
	row := syncedRow{
		Info: release, Key: diagram.Anchor(release.Ref()), Notes: phrase.SyncNotes(release, now),
		Repairs: slices.Clone(release.Sync.Drift), HasOpenDrift: slices.ContainsFunc(release.Sync.Drift, phrase.IsOpen),
	}
	slices.Reverse(row.Repairs)
	path := "/releases/" + release.Namespace + "/" + release.Release
	suspend, resume := syncActions(release.Sync)
	if suspend && listing.allows(rightsToSuspend(release.Ref())) {
		row.SuspendURL = v.withFilter(path + "/suspend")
	}
	if resume && listing.allows(rightsToResume(release.Ref())) {
		row.ResumeURL = v.withFilter(path + "/resume")
	}
	return row
}

// syncActions says which actions would change anything for a release.
func syncActions(sync *graph.Sync) (suspend, resume bool) {
	switch syncstate.Phase(sync.State) {
	case syncstate.Suspended:
		return false, true
	case syncstate.Held, syncstate.Retrying, syncstate.PruneHeld:
		return true, true
	case syncstate.Synced, syncstate.Progressing, syncstate.Waiting:
		return true, false
	}
	return false, false
}

// withFilter carries the filter of the page of syncs through an action, and back.
func (v *visit) withFilter(path string, pairs ...string) string {
	return link(path, append(pairs, "namespace", v.query.Get("namespace"), "q", v.query.Get("q"))...)
}

// syncRowURL names the namespace, since a user who may read the release need not be able to find it among all.
func syncRowURL(ref graph.Ref) string {
	return link("/syncs", "namespace", ref.Namespace) + "#" + diagram.Anchor(ref)
}
