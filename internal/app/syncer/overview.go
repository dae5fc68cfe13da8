package syncer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/kube"
)

const parallelReads = 16

// Overview is what the cluster says of one sync, wherever that runs.
type Overview struct {
	// Status has only what the releases say of the sync, if IsStored is false. Its Sync has no name for the releases that
	// name none: those in their first run, and those whose state cannot be read.
	syncstate.Status
	IsStored bool
	// Runner is nil if the sync's Lease cannot be read.
	Runner   *Runner
	Releases []graph.Info
	// Warning says why the status cannot be read.
	Warning string
}

// Runner is what a sync's Lease says.
type Runner struct {
	// Holder is the process that runs the sync. It is empty if none does.
	Holder string
	Polled time.Time
}

// IsStopped reports whether it is known that nothing runs the sync.
func (o Overview) IsStopped() bool { return o.Runner != nil && o.Runner.Holder == "" }

// LastPoll is when the sync last looked at its source, or zero if that is not known.
func (o Overview) LastPoll() time.Time {
	switch {
	case o.Runner == nil:
		return time.Time{} // The status has the time of an earlier stop, and the sync may have run since.
	case !o.IsStopped() || o.Runner.Polled.After(o.Polled):
		return o.Runner.Polled
	}
	return o.Polled
}

// Overviews returns the syncs that are in the namespaces or keep a release there, in the order of namespace and name.
// An empty namespace means all.
func Overviews(ctx context.Context, cluster *kube.Cluster, namespaces []string) ([]*Overview, error) {
	statuses, releases := make([][]syncstate.Status, len(namespaces)), make([][]graph.Info, len(namespaces))
	group, listing := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, namespace := range namespaces {
		group.Go(func() (err error) {
			statuses[i], err = syncstate.ListStatuses(listing, cluster, namespace)
			return err
		})
		group.Go(func() (err error) {
			releases[i], err = graph.Synced(listing, cluster, namespace)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	overviews := groupBySync(slices.Concat(statuses...), slices.Concat(releases...))
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, o := range overviews {
		group.Go(func() error {
			err := o.complete(reading, cluster)
			o.addObstacles(namespaces)
			slices.SortFunc(o.Releases, func(a, b graph.Info) int {
				return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Release, b.Release))
			})
			return err
		})
	}
	return overviews, group.Wait()
}

func groupBySync(statuses []syncstate.Status, releases []graph.Info) []*Overview {
	var overviews []*Overview
	byName := map[key]*Overview{}
	add := func(o *Overview) {
		byName[key{o.Sync.Namespace, o.Sync.Name}] = o
		overviews = append(overviews, o)
	}
	for _, status := range statuses {
		add(&Overview{Status: status, IsStored: true})
	}
	for _, release := range releases {
		source := release.Sync.Source
		name := key{source.Namespace, source.Name}
		if byName[name] == nil {
			id := syncstate.Sync{Name: source.Name, Namespace: source.Namespace, URL: source.URL, Ref: source.Ref, Path: source.Path}
			add(&Overview{Status: syncstate.Status{Sync: id, Environment: release.Sync.Environment}})
		}
		byName[name].Releases = append(byName[name].Releases, release)
	}
	slices.SortFunc(overviews, func(a, b *Overview) int {
		return cmp.Or(cmp.Compare(a.Sync.Namespace, b.Sync.Namespace), cmp.Compare(a.Sync.Name, b.Sync.Name))
	})
	return overviews
}

// complete reads the Lease, and the status of a sync in a namespace that was not listed. A user may well be refused both.
func (o *Overview) complete(ctx context.Context, cluster *kube.Cluster) error {
	if o.Sync.Name == "" {
		return nil
	}
	if !o.IsStored {
		switch status, err := syncstate.GetStatus(ctx, cluster, o.Sync); {
		case errors.Is(err, kube.ErrUnreachable), ctx.Err() != nil:
			return err
		case err != nil:
			o.Warning = "its status cannot be read, so a problem with its source would not show: " + apierror.Message(err)
		case status.Sync.Name != "":
			o.Status, o.IsStored = status, true
		}
	}
	runner, err := readRunner(ctx, cluster, o.Sync)
	if errors.Is(err, kube.ErrForbidden) {
		return nil
	}
	o.Runner = &runner
	return err
}

// addObstacles shows the releases that are blocked. Such a release may have no state, or be kept by another sync.
func (o *Overview) addObstacles(namespaces []string) {
	isShown := func(namespace string) bool {
		return slices.Contains(namespaces, "") || slices.Contains(namespaces, namespace)
	}
	for _, obstacle := range o.Obstacles {
		if !isShown(o.Sync.Namespace) && !isShown(obstacle.Namespace) {
			continue
		}
		at := slices.IndexFunc(o.Releases, func(r graph.Info) bool { return r.Namespace == obstacle.Namespace && r.Release == obstacle.Release })
		if at < 0 {
			at = len(o.Releases)
			blocked := graph.Info{Release: obstacle.Release, Namespace: obstacle.Namespace, Tool: graph.Landfall, Sync: &graph.Sync{}}
			o.Releases = append(o.Releases, blocked)
		}
		o.Releases[at].Sync.State, o.Releases[at].Sync.Problem = string(Blocked), obstacle.Cause
	}
}

func readRunner(ctx context.Context, cluster *kube.Cluster, id syncstate.Sync) (Runner, error) {
	holder, err := lease.Read(ctx, cluster, id.Namespace, leaseName(id))
	var runner Runner
	runner.Polled, _ = time.Parse(time.RFC3339, holder.Progress) // There is none until the first poll has ended.
	if holder.IsAlive {
		runner.Holder = holder.Name
	}
	return runner, err
}
