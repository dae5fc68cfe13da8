package rollout

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/k8s/podlogs"
)

// reportLimit bounds the wait for a node's report of a restart that it has admitted to.
const reportLimit = 2 * time.Minute

// askLateNodes reports whether it asked any, after which a healthy verdict is out of date. A node that was late with
// a start may hold a crash in its queue for longer than any settle, but it answers a request at once. The replicas
// of a workload run the same program, so it is asked once for each container name.
func (f *Follower) askLateNodes(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	var questions []func() error
	f.mu.Lock()
	for _, t := range f.targets {
		asked := map[string]bool{}
		for _, container := range t.status.Containers {
			current := t.runs[container.Key]
			if current == nil || !current.late {
				continue
			}
			// After a known restart, the answer would say nothing new.
			if current.late = false; container.Restarts > 0 || asked[container.Name] {
				continue
			}
			asked[container.Name] = true
			namespace := t.ID.Namespace
			questions = append(questions, func() error {
				if podlogs.HasRestarted(ctx, f.cluster, namespace, container) {
					f.mu.Lock()
					defer f.mu.Unlock()
					current.settled, t.dirty = time.Now().Add(reportLimit), true
				}
				return nil
			})
		}
	}
	f.mu.Unlock()
	var asking errgroup.Group
	asking.SetLimit(mostFetches)
	for _, question := range questions {
		asking.Go(question)
	}
	_ = asking.Wait() // a node that does not answer leaves the verdict to the watches
	return len(questions) > 0
}
