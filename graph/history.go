package graph

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
)

// HistoryEntry is a revision and its size.
type HistoryEntry struct {
	Revision
	Objects int `json:"objects"`
	// Cause and Problems are as in [release.Revision].
	Cause    string            `json:"cause,omitempty"`
	Problems *[]health.Problem `json:"problems,omitempty"`
}

// Find completes a reference with the tool and driver of the release that it means. It fails as [Release] does,
// but also finds a release that was removed and has kept its history.
func Find(ctx context.Context, cluster *kube.Cluster, ref Ref) (Ref, error) {
	l, err := findWithSync(ctx, cluster, ref)
	if err != nil {
		return Ref{}, err
	}
	return l.Ref, nil
}

// History returns the kept revisions of a Helm or Landfall release, oldest first. One whose record cannot be read
// has the status "unreadable", and the cause as its description.
func History(ctx context.Context, cluster *kube.Cluster, ref Ref) ([]HistoryEntry, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	if l.Tool == Helm {
		return helmHistory(ctx, cluster, l)
	}
	revisions, err := release.History(ctx, cluster.InNamespace(l.Namespace), l.Name)
	var entries []HistoryEntry
	for _, r := range revisions {
		revision := Revision{
			Number: r.Revision, Status: r.Status, Updated: r.Updated, Description: r.Description, Chart: r.Chart,
			User: r.User, Message: r.Message, Commit: r.Commit, Images: r.Images, Digest: r.Digest, Forced: r.Forced,
		}
		entries = append(entries, HistoryEntry{Revision: revision, Objects: r.Objects, Cause: r.Cause, Problems: r.Problems})
	}
	return entries, err
}

func helmHistory(ctx context.Context, cluster *kube.Cluster, l *listedRelease) ([]HistoryEntry, error) {
	entries := make([]HistoryEntry, len(l.heads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRecords)
	for i, h := range l.heads {
		group.Go(func() error {
			loaded, err := helm.Load(ctx, cluster, h.helm)
			switch {
			case isUnreadable(err):
				entries[i].Revision = Revision{Number: h.Number, Status: statusUnreadable, Updated: h.Updated, Description: err.Error()}
			case err != nil:
				return err
			default:
				objects, _ := loaded.Objects() // a graph reports the documents that cannot be read
				entries[i] = HistoryEntry{Revision: revisionOf(loaded), Objects: len(objects)}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return entries, nil
}
