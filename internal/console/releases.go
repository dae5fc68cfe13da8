package console

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/rollout"
)

const releasesEvery = 5 * time.Second

type releasesView struct {
	Search, Namespace string
	// Confined is set if the namespace was chosen because the user may not list them all.
	Confined   bool
	Namespaces []string
	Releases   []graph.Summary
	Tally      []tally
	Warnings   []string
	ErrorText  string
}

type tally struct {
	Verdict rollout.Verdict
	Count   int
}

func releasesPage(v *visit) (*page, error) {
	view := &releasesView{Search: v.query.Get("q"), Namespace: strings.TrimSpace(v.query.Get("namespace"))}
	p := &page{Title: "Releases", Section: "releases", template: "releases", view: view}
	listing, err := v.listReleases(view)
	if err != nil {
		// The error is shown below the filter, since choosing another namespace may solve it.
		view.ErrorText = err.Error()
		p.status = statusOf(err)
		return p, nil
	}
	view.Warnings = listing.Warnings
	for _, release := range listing.Releases {
		release.Verdict = presentVerdict(release.Verdict, release.Revision)
		view.Namespaces = append(view.Namespaces, release.Namespace)
		text := strings.Join([]string{
			release.Release, release.Namespace, release.Chart.Name, string(release.Tool), string(release.Verdict), release.Cause,
			phrase.LastDeploy(release.Info),
		}, " ")
		if hasWords(text, view.Search) && (view.Namespace == "" || view.Namespace == release.Namespace) {
			view.Releases = append(view.Releases, release)
		}
	}
	view.Namespaces = slices.Compact(view.Namespaces)
	worstFirst := []rollout.Verdict{rollout.Failed, rollout.Timeout, rollout.Unknown, rollout.Progressing, rollout.Healthy}
	slices.SortStableFunc(view.Releases, func(a, b graph.Summary) int {
		return cmp.Compare(slices.Index(worstFirst, a.Verdict), slices.Index(worstFirst, b.Verdict))
	})
	for _, release := range view.Releases {
		if last := len(view.Tally) - 1; last >= 0 && view.Tally[last].Verdict == release.Verdict {
			view.Tally[last].Count++
		} else {
			view.Tally = append(view.Tally, tally{release.Verdict, 1})
		}
	}
	return p, nil
}

func (v *visit) listReleases(view *releasesView) (*graph.Listing, error) {
	namespace := view.Namespace
	if namespace == "" {
		everywhere, err := v.may(access.Right{Verb: "list", Resource: "secrets"})
		if err != nil {
			return nil, err
		}
		if !everywhere {
			namespace = homeOf(v.caller)
			view.Namespace, view.Confined = namespace, true
		}
	} else if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	return observe(v, "releases "+namespace, poll(releasesEvery, func(ctx context.Context, caller *access.Caller) (*graph.Listing, error) {
		return graph.List(ctx, caller.Cluster, namespace)
	}))
}

// homeOf guesses the namespace that a confined user has rights in.
func homeOf(caller *access.Caller) string {
	account, isAccount := strings.CutPrefix(caller.Name, "system:serviceaccount:")
	if namespace, _, _ := strings.Cut(account, ":"); isAccount && caller.Cluster.Namespace() == "default" {
		return namespace
	}
	return caller.Cluster.Namespace()
}

func hasWords(text, words string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(text, word) })
}
