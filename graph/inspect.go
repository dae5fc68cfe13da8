package graph

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/namespaces"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Inspection says whether a release's newest revision can be relied on, and what the cluster shows of its past.
type Inspection struct {
	// Info is zero if there is no such release.
	Info
	// Objection is empty only if the release is healthy, all that says so is readable and current, and the objects are
	// still those of the revision. Otherwise it names an object and the reason. It never quotes a pod's output.
	Objection string
	// Setback is the latest trace of ill health or of an interruption since the revision's verdict, such as a container's
	// restart, and SetbackAt its time. Both are zero if there is none.
	Setback   string
	SetbackAt time.Time
	// Serving are the manifest's Services, and its objects that keep pods running.
	Serving []manifest.ID
}

// Inspect returns an inspection for each reference to a Landfall release, in their order. Its requests grow with the
// kinds and the namespaces, and by one for every fifty releases.
func Inspect(ctx context.Context, cluster *kube.Cluster, refs []Ref) ([]Inspection, error) {
	found, err := findAll(ctx, cluster, refs)
	if err != nil {
		return nil, err
	}
	present := slices.DeleteFunc(slices.Clone(found), func(l *listedRelease) bool { return l == nil })
	inventories, err := loadInBatches(ctx, cluster, present)
	if err != nil {
		return nil, err
	}
	v := unwatchedView(ctx, cluster)
	defer v.close()
	v.acrossNamespaces = true
	inspections := make([]Inspection, len(refs))
	err = v.settle(ctx, func() {
		for i, l := range found {
			if l != nil {
				inspections[i] = draw(v, inventories[l.Ref]).inspect()
			}
		}
	})
	return inspections, err
}

// findAll returns nil in the place of a release that does not exist.
func findAll(ctx context.Context, cluster *kube.Cluster, refs []Ref) ([]*listedRelease, error) {
	places := make([]string, len(refs))
	for i, ref := range refs {
		places[i] = cmp.Or(ref.Namespace, cluster.Namespace())
	}
	all, err := namespaces.List(ctx, places, func(ctx context.Context, namespace string) ([]*listedRelease, error) {
		return readStore(ctx, cluster, Ref{Namespace: namespace, Tool: Landfall})
	})
	byRef := map[Ref]*listedRelease{}
	for _, l := range slices.DeleteFunc(all, (*listedRelease).isRemoved) {
		byRef[l.Ref] = l
	}
	found := make([]*listedRelease, len(refs))
	for i, ref := range refs {
		found[i] = byRef[Ref{Namespace: places[i], Name: ref.Name, Tool: Landfall}]
	}
	return found, err
}

func loadInBatches(ctx context.Context, cluster *kube.Cluster, found []*listedRelease) (map[Ref]*inventory, error) {
	inventories := map[Ref]*inventory{}
	records := &loader{cluster: cluster, forVerdict: true, withValues: true}
	for batch := range slices.Chunk(found, record.BatchSize) {
		heads := make([]record.Head, len(batch))
		for i, l := range batch {
			heads[i] = l.newest().landfall
		}
		revisions, err := record.LoadBatch(ctx, cluster, heads)
		if err != nil {
			return nil, err
		}
		loaded := make([]*inventory, len(batch))
		var group errgroup.Group
		group.SetLimit(parallelRecords)
		for i, l := range batch {
			group.Go(func() (err error) {
				if revisions[i] == nil {
					loaded[i], err = records.current(ctx, l)
					return err
				}
				loaded[i] = records.inventoryOf(l, revisions[i])
				return records.addFailure(ctx, loaded[i], l)
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for i, l := range batch {
			inventories[l.Ref] = loaded[i]
		}
	}
	return inventories, nil
}

func (d *drawing) inspect() Inspection {
	inspection := Inspection{Info: d.inventory.Info, Objection: d.objection()}
	for _, n := range d.nodes {
		if n.Origin == Referenced || n.object == nil {
			continue
		}
		for _, s := range d.setbacks(n) {
			if s.at.After(d.inventory.Updated) && s.at.After(inspection.SetbackAt) {
				inspection.Setback, inspection.SetbackAt = s.what, s.at
			}
		}
		kind := n.ID.GroupKind()
		keepsPods := n.judgedByPods || kinds.RunsPods(kind) && kind != kinds.Job && kind != kinds.Pod
		if n.member != nil && !n.member.leftover && n.Health == health.Healthy && (kind == kinds.Service || keepsPods) {
			inspection.Serving = append(inspection.Serving, n.ID)
		}
	}
	return inspection
}
