package graph

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
)

// usualDeploy is how long a pending revision is taken to be under way if no lock can tell. Helm has none, and gives up after
// five minutes by default.
const usualDeploy = 10 * time.Minute

// runState is what is known of the run that a pending revision belongs to.
type runState int

const (
	// runUnknown has taken too long to be presumed under way.
	runUnknown runState = iota
	runUnderWay
	runKilled
)

// lookAtRun finds out whether the run of a pending revision is alive.
func (inv *inventory) lookAtRun(ctx context.Context, cluster *kube.Cluster) {
	wasKilled := inv.run == runKilled
	inv.run, inv.runSeen = runUnknown, time.Now()
	if !inv.pending {
		return
	}
	if cluster.Now().Sub(inv.Updated) < usualDeploy {
		inv.run = runUnderWay
	}
	if inv.Tool != Landfall {
		return
	}
	holder, err := lease.Read(ctx, cluster, inv.Namespace, lease.OfRelease(inv.Release))
	if err != nil {
		return
	}
	inv.run = runUnderWay
	if holder.IsAlive {
		return
	}
	// The run may have ended in good order since its revision was read. One look is enough, since a watch gets a new
	// inventory when the record changes.
	if wasKilled || inv.isStillPending(ctx, cluster) {
		inv.run = runKilled
	}
}

func (inv *inventory) isStillPending(ctx context.Context, cluster *kube.Cluster) bool {
	heads, _ := record.Heads(ctx, cluster, inv.Namespace, inv.Release)
	return slices.ContainsFunc(heads, func(h record.Head) bool { return h.Number == inv.Number && h.Status == record.Pending })
}

func (inv *inventory) describePending() string {
	switch inv.run {
	case runUnderWay:
		return fmt.Sprintf("revision %d is being deployed", inv.Number)
	case runKilled:
		return fmt.Sprintf("revision %d was left unfinished: its run was killed, or lost the cluster", inv.Number)
	}
	return fmt.Sprintf("revision %d has long been %s: it is still under way, or its run was killed", inv.Number, inv.Status)
}
