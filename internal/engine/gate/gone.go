package gate

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Gone passes when every object that the phase deleted has left the cluster.
type Gone struct{}

// Wait implements [Gate].
func (Gone) Wait(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error) {
	options := rollout.WaitOptions{
		For:      rollout.ForDeleted,
		UIDs:     map[manifest.ID]types.UID{},
		Policy:   s.Policy,
		Progress: s.Follower.Report,
	}
	options.Policy.Timeout = max(time.Second, s.TimeLeft())
	var ids []manifest.ID
	for _, target := range phase.Deleted {
		ids = append(ids, target.ID)
		options.UIDs[target.ID] = target.UID
	}
	result, err := rollout.Wait(ctx, s.Cluster, ids, options)
	if err != nil {
		return nil, err
	}
	for i, object := range result.Objects {
		if object.Health == health.Healthy {
			result.Objects[i].Health = health.Missing
		}
	}
	return result, nil
}
