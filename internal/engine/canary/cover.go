package canary

import (
	"context"
	"errors"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

var errNoRoom = errors.New("there is no room for more pods")

// coverRollout follows the last step. It gives each copy at least as many pods as the real rollout may take away at once,
// so that the two together never have fewer than the Deployment should. Those pods are a courtesy: if there is no room for
// them, the rollout goes ahead as it would without a canary.
func (c *Canary) coverRollout(ctx context.Context, s, trying *session.Session, last rollout.CanaryStep) (*rollout.Result, error) {
	waiting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.Listen(func(event rollout.Event) {
		if event.Problem != nil && lacksRoom(*event.Problem) {
			cancel(errNoRoom)
		}
	})
	covered := &rollout.Result{Verdict: rollout.Healthy}
	grows := false
	for i, deployment := range c.Deployments {
		pods := deployment.MostUnavailable(int32(last.Workloads[i].OldPods))
		if int(pods) <= last.Workloads[i].NewPods {
			continue
		}
		grows = true
		s.Infof(deployment.Original, "its rollout may take %d pods away at once, so the canary grows to as many first", pods)
		if err := scale(ctx, trying, deployment, pods, rollout.Configured); err != nil {
			return verdictOnError(deployment, err)
		}
	}
	if !grows {
		return covered, nil
	}
	verdict, err := trying.Follower.Verdict(waiting)
	if errors.Is(context.Cause(waiting), errNoRoom) {
		s.Warnf(manifest.ID{}, "there is no room for more of the canary's pods, so the rollout may leave fewer pods for a while")
		return covered, nil
	}
	return verdict, err
}
