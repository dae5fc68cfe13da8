package console

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/release"
)

// seemsAllowed is for deciding what to offer, and protects nothing. If the cluster cannot be asked, the user may find out by trying.
func (v *visit) seemsAllowed(rights ...access.Right) bool {
	for _, right := range rights {
		if allowed, err := v.may(right); err == nil && !allowed {
			return false
		}
	}
	return true
}

func (v *visit) actionsOn(n graph.Node) []choice {
	var actions []choice
	resource, err := v.resourceOf(n.ID)
	// A descendant gets no actions, because its owner would undo them.
	if err != nil || n.Origin != graph.FromManifest || n.Health == health.Missing {
		return nil
	}
	offer := func(label, subresource string) {
		right := access.Right{
			Verb: "patch", Group: n.ID.Group, Resource: resource.Plural, Subresource: subresource, Namespace: n.Namespace, Name: n.Name,
		}
		if v.seemsAllowed(right) {
			actions = append(actions, choice{Label: label, URL: link("/actions/"+strings.ToLower(label), "id", n.ID.String(), "back", v.here())})
		}
	}
	if kinds.RollsOut(n.ID.GroupKind()) {
		offer("Restart", "")
	}
	if resource.HasSubresource("scale") {
		offer("Scale", "scale")
	}
	return actions
}

// mayDeploy checks the rights that every run needs, to its lock and its record. The confirmation's dry run checks the rest.
func (v *visit) mayDeploy(g *graph.Graph) bool {
	return g.Tool == graph.Landfall && v.seemsAllowed(
		access.Right{Verb: "create", Resource: "secrets", Namespace: g.Namespace},
		access.Right{Verb: "create", Group: kinds.Lease.Group, Resource: "leases", Namespace: g.Namespace},
	)
}

// offerRollback returns nothing if there is no other good revision to go back to.
func (v *visit) offerRollback(g *graph.Graph) string {
	if !v.mayDeploy(g) {
		return ""
	}
	previous, _ := readRecords(v, g, "previous", func(ctx context.Context, caller *access.Caller) (int, error) {
		number, err := release.Previous(ctx, caller.Cluster.InNamespace(g.Namespace), g.Release)
		if errors.Is(err, release.ErrNotFound) {
			return 0, nil
		}
		return number, err
	})
	// After an automatic rollback, the last good revision is the one that has just been restored.
	entries, _ := v.historyOf(g)
	isRestored := slices.ContainsFunc(entries, func(entry graph.HistoryEntry) bool {
		return entry.Number == previous && entry.Digest != "" && entry.Digest == g.Digest && record.Status(g.Status).Good()
	})
	if previous == 0 || isRestored {
		return ""
	}
	return link("/actions/rollback", "namespace", g.Namespace, "release", g.Release)
}

func (v *visit) offerRollbackTo(g *graph.Graph, entry graph.HistoryEntry) string {
	if entry.Number == g.Number || !canReturnTo(entry) || !v.mayDeploy(g) {
		return ""
	}
	return link("/actions/rollback", "namespace", g.Namespace, "release", g.Release, "revision", strconv.Itoa(entry.Number))
}

// canReturnTo is false for the revisions that the library refuses to roll back to.
func canReturnTo(entry graph.HistoryEntry) bool {
	return entry.Objects > 0 && record.Status(entry.Status).Complete()
}
