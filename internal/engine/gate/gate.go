// Package gate holds the conditions that end a phase of a plan. The next phase starts only if the gate passes.
package gate

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Gate waits for a condition. A gate is a plain value in a plan, and does nothing until Wait is called.
type Gate interface {
	// Wait returns the verdict Healthy if the gate passed, and Unknown if the policy says not to wait.
	// It returns an error only if it could not find out. It must end by the session's timeout.
	Wait(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error)
}

// Changes are what the steps of a phase did.
type Changes struct {
	// Applied were written or found unchanged. The session's follower is following them.
	Applied []manifest.ID
	// Deleted were asked to go, and may still be terminating.
	Deleted []rollout.Target
}
