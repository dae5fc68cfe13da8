package engine

import (
	"context"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

// Together returns a context for runs that are under way at the same time. They share their watches, and what they
// learn of who the caller is.
func Together(ctx context.Context) context.Context {
	return session.RememberUsers(mirror.WithPool(ctx))
}
