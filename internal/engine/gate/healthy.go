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
	// ReplaceStuckPods is for rollbacks and takeovers. A StatefulSet never replaces a pod that is stuck on an abandoned
	// revision, so the gate deletes such pods while it waits.
	ReplaceStuckPods bool
	// Required makes the gate wait even if the policy says not to, because a later wave depends on it.
	Required bool
}

// Wait implements [Gate].
func (g Healthy) Wait(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error) {
	if g.Required && s.Policy.NoWait {
		return g.waitAnyway(ctx, s, phase)
	}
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

func (g Healthy) waitAnyway(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error) {
	waiting, err := s.Beside(ctx, s.TimeLeft(), s.Rules)
	if err != nil {
		return nil, err
	}
	defer waiting.Close()
	if err := waiting.Follower.Watch(ctx, phase.Applied...); err != nil {
		return nil, err
	}
	for _, id := range phase.Applied {
		waiting.Follower.Add(rollout.Target{ID: id})
	}
	return g.Wait(ctx, waiting, phase)
}

func replaceStuckPods(ctx context.Context, s *session.Session, id manifest.ID) {
	err := s.WhileLocked(ctx, func(ctx context.Context) error {
		return cmp.Or(unstick.StatefulSet(ctx, s.Cluster, id), context.Cause(ctx))
	})
	if err != nil && ctx.Err() == nil {
		s.Warnf(id, "its stuck pods could not be replaced: %v", err)
	}
}
