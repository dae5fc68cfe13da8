package gate

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/rollout"
)

// Bake passes when the policy's checks do, and the objects of all phases have stayed healthy for the policy's Bake.
type Bake struct{}

// Wait implements [Gate].
func (Bake) Wait(ctx context.Context, s *session.Session, _ Changes) (*rollout.Result, error) {
	return s.Follower.Bake(ctx)
}
