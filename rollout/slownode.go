package rollout

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
)

// restartReportLimit bounds the wait for a pod's status to show a restart that its node has confirmed.
const restartReportLimit = 2 * time.Minute

// askSlowNodes asks each node that reported a container's start late whether the container has restarted since.
// Such a node may hold the news of a crash in its queue for longer than any Policy.Settle, but it answers a request at once.
// The replicas of a workload run the same program, so one is asked about for each container name.
//
// It reports whether it asked any node, in which case a healthy verdict must be worked out again.
func (t *tracker) askSlowNodes(ctx context.Context, objects []*trackedObject) bool {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	var requests []func() error
	t.mu.Lock()
	for _, o := range objects {
		asked := map[string]bool{}
		for _, container := range o.status.Containers {
			run := o.runs[container.Key]
			if run == nil || !run.reportedLate {
				continue
			}
			run.reportedLate = false
			// The node only tells whether there was an earlier run, which is no news after a known restart.
			if container.Restarts > 0 || asked[container.Name] {
				continue
			}
			asked[container.Name] = true
			namespace := t.namespaceOf(container, o.ID.Namespace)
			requests = append(requests, func() error {
				if podlogs.HasRestarted(ctx, t.cluster, namespace, container) {
					t.mu.Lock()
					defer t.mu.Unlock()
					run.settledAt = time.Now().Add(restartReportLimit)
					o.dirty = true
				}
				return nil
			})
		}
	}
	t.mu.Unlock()
	var asking errgroup.Group
	asking.SetLimit(parallelFetches)
	for _, request := range requests {
		asking.Go(request)
	}
	_ = asking.Wait() // If a node does not answer, the watches alone decide.
	return len(requests) > 0
}

// namespaceOf returns the namespace of a container's pod, which a cluster-scoped resource does not share.
func (t *tracker) namespaceOf(container health.Container, ofObject string) string {
	uid, _, _ := strings.Cut(container.Key, "/")
	if pod := t.mirror.ByUID(types.UID(uid)); pod != nil {
		return pod.GetNamespace()
	}
	return ofObject
}
