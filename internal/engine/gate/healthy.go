package gate

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/unstick"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// unstickTime is how long a run that does not wait for a verdict still looks for stuck pods.
const unstickTime = 5 * time.Second

// Healthy passes when every object that the phase applied is healthy.
type Healthy struct {
	// ReplaceStuckPods is for rollbacks. A StatefulSet never replaces a pod that is stuck on an abandoned revision,
	// so the gate deletes such pods while it waits.
	ReplaceStuckPods bool
}

// Wait implements [Gate].
func (g Healthy) Wait(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error) {
	if !g.ReplaceStuckPods {
		return s.Follower.Verdict(ctx)
	}
	var running sync.WaitGroup
	defer running.Wait()
	unsticking, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, id := range phase.Applied {
		if id.GroupKind() == kinds.StatefulSet {
			running.Go(func() { replaceStuckPods(unsticking, s, id) })
		}
	}
	if s.Policy.NoWait {
		time.AfterFunc(unstickTime, cancel)
		running.Wait()
	}
	return s.Follower.Verdict(ctx)
}

func replaceStuckPods(ctx context.Context, s *session.Session, id manifest.ID) {
	err := s.WhileLocked(ctx, func(ctx context.Context) error {
		return cmp.Or(unstick.StatefulSet(ctx, s.Cluster, id), context.Cause(ctx))
	})
	if err != nil && ctx.Err() == nil {
		s.Warnf(id, "its stuck pods could not be replaced: %v", err)
	}
}
