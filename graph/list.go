package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

const parallelRecords = 32

// Listing is the releases of a namespace, or of a cluster.
type Listing struct {
	// Releases are in the order of namespace and name.
	Releases []Summary `json:"releases"`
	// Warnings say what could not be read.
	Warnings []string `json:"warnings,omitempty"`
}

// Summary is a release and its health.
type Summary struct {
	Info
	// Verdict is the one that [Release] would give.
	Verdict rollout.Verdict `json:"verdict"`
	// Objects counts those of the manifest.
	Objects int `json:"objects"`
	// Cause names the worst problem, as in "deployment/web: CrashLoopBackOff".
	Cause string `json:"cause,omitempty"`
}

// List returns Helm's and Landfall's releases in a namespace, or in all if it is empty, without those that were
// removed, unless a sync keeps them. It fetches the newest record of each, and judges them all from one set of lists.
func List(ctx context.Context, cluster *kube.Cluster, namespace string) (*Listing, error) {
	found, warnings, err := listReleases(ctx, cluster, Ref{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(l *listedRelease) bool { return l.isRemoved() && !l.isAwaited() })
	ofSyncs, err := addSyncStatus(ctx, cluster, found...)
	if err != nil {
		return nil, err
	}
	warnings = append(warnings, ofSyncs...)
	slices.SortStableFunc(found, func(a, b *listedRelease) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	inventories, err := loadAll(ctx, cluster, found)
	if err != nil {
		return nil, err
	}
	v := unwatchedView(ctx, cluster)
	defer v.close()
	v.acrossNamespaces = namespace == ""
	listing := &Listing{Releases: make([]Summary, len(inventories))}
	err = v.settle(ctx, func() {
		listing.Warnings = slices.Clone(warnings)
		for i, inv := range inventories {
			listing.add(i, draw(v, inv))
		}
	})
	if err != nil {
		return nil, err
	}
	return listing, nil
}

func loadAll(ctx context.Context, cluster *kube.Cluster, found []*listedRelease) ([]*inventory, error) {
	inventories := make([]*inventory, len(found))
	records := &loader{cluster: cluster, forVerdict: true}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRecords)
	for i, l := range found {
		group.Go(func() (err error) {
			inventories[i], err = records.current(ctx, l)
			if errors.Is(err, kube.ErrForbidden) {
				inventories[i] = &inventory{Info: l.info(l.newest().Revision), newestUnreadable: true, warnings: []string{err.Error()}}
				inventories[i].LastFailure = l.lastFailure()
				return nil
			}
			return err
		})
	}
	return inventories, group.Wait()
}

func (d *drawing) summary() Summary {
	summary := Summary{Info: d.inventory.Info, Verdict: d.verdict()}
	for _, n := range d.nodes {
		if n.member != nil && !n.member.leftover {
			summary.Objects++
		}
	}
	// The cause is the problem's reason, and not its message. A message can quote a pod's output, which could not be
	// redacted without fetching the pod's Secrets.
	if findings := d.findings(); len(findings) > 0 {
		summary.Cause = findings[0].Reason
		if findings[0].Object.Name != "" {
			summary.Cause = findings[0].Object.Short() + ": " + summary.Cause
		}
	}
	return summary
}

func (l *Listing) add(i int, d *drawing) {
	inv := d.inventory
	l.Releases[i] = d.summary()
	for j, warning := range d.warnings {
		if j < len(inv.warnings) {
			warning = fmt.Sprintf("%s/%s: %s", inv.Namespace, inv.Release, warning)
		}
		if !slices.Contains(l.Warnings, warning) {
			l.Warnings = append(l.Warnings, warning)
		}
	}
}
