package canary

import (
	"context"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Earlier finds the canaries that other runs have beside some Deployments, or have made for a release. release is
// NAMESPACE/NAME, or empty. It ignores a namespace that it cannot look into, since the run itself will say what is wrong there.
func Earlier(ctx context.Context, cluster *kube.Cluster, deployments []manifest.ID, release string) (ids []string) {
	return find(ctx, cluster, deployments, func(copied found) bool {
		original := copied.resource.ID(copied.id.Namespace, copied.Original)
		return release != "" && copied.Release == release || slices.Contains(deployments, original)
	})
}

// OfRelease is [Earlier] without the canaries that an edit has put beside the release's Deployments.
func OfRelease(ctx context.Context, cluster *kube.Cluster, deployments []manifest.ID, release string) (ids []string) {
	return find(ctx, cluster, deployments, func(copied found) bool { return copied.Release == release })
}

func find(ctx context.Context, cluster *kube.Cluster, deployments []manifest.ID, matches func(found) bool) (ids []string) {
	for _, namespace := range canarycopy.Namespaces(deployments) {
		copies, _ := listCopies(ctx, cluster, kinds.Deployment, namespace, kube.Selector{Labels: canarycopy.Label})
		for _, copied := range copies {
			if matches(copied) {
				ids = append(ids, copied.ID)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// RemoveEarlier is [Remove] for a canary that [Earlier] found. If its run is still alive, that run fails, and so does not
// overwrite what this one is about to do.
func RemoveEarlier(ctx context.Context, cluster *kube.Cluster, ref canarycopy.Ref, report func(rollout.Event)) {
	report(rollout.Event{Time: time.Now(), Type: rollout.EventInfo, Message: "removing the canary that an earlier run has left"})
	Remove(ctx, cluster, ref, report)
}
