package engine

import (
	"context"

	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

// Together returns a context for runs that are under way at the same time. They share their watches.
func Together(ctx context.Context) context.Context { return mirror.WithPool(ctx) }
