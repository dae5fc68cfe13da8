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
// removed. It fetches the newest record of each, and judges them all from one set of lists.
func List(ctx context.Context, cluster *kube.Cluster, namespace string) (*Listing, error) {
	found, warnings, err := ledgers(ctx, cluster, Ref{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, (*ledger).isRemoved)
	slices.SortStableFunc(found, func(a, b *ledger) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	subjects, err := loadAll(ctx, cluster, found)
	if err != nil {
		return nil, err
	}
	v := stillView(ctx, cluster)
	defer v.close()
	v.acrossNamespaces = namespace == ""
	listing := &Listing{Releases: make([]Summary, len(subjects))}
	err = v.settle(ctx, func() {
		listing.Warnings = slices.Clone(warnings)
		for i, s := range subjects {
			listing.add(i, draw(v, s))
		}
	})
	if err != nil {
		return nil, err
	}
	return listing, nil
}

func loadAll(ctx context.Context, cluster *kube.Cluster, found []*ledger) ([]*subject, error) {
	subjects, records := make([]*subject, len(found)), &loader{cluster: cluster, forVerdict: true}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRecords)
	for i, l := range found {
		group.Go(func() (err error) {
			if subjects[i], err = records.current(ctx, l); errors.Is(err, kube.ErrForbidden) {
				subjects[i], err = &subject{Info: l.info(l.newest().Revision), doubtful: true, warnings: []string{err.Error()}}, nil
			}
			return err
		})
	}
	return subjects, group.Wait()
}

func (l *Listing) add(i int, d *drawing) {
	s := d.subject
	summary := Summary{Info: s.Info, Verdict: d.verdict()}
	for _, n := range d.nodes {
		if n.member != nil && !n.member.incidental {
			summary.Objects++
		}
	}
	// A problem's message can quote a pod, and to redact that takes the pod's Secrets. Its reason cannot.
	if findings := d.findings(); len(findings) > 0 {
		if summary.Cause = findings[0].Reason; findings[0].Object.Name != "" {
			summary.Cause = findings[0].Object.Short() + ": " + summary.Cause
		}
	}
	l.Releases[i] = summary
	for j, warning := range d.warnings {
		if j < len(s.warnings) {
			warning = fmt.Sprintf("%s/%s: %s", s.Namespace, s.Release, warning)
		}
		if !slices.Contains(l.Warnings, warning) {
			l.Warnings = append(l.Warnings, warning)
		}
	}
}
