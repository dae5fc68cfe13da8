package check

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/manifest"
)

// Canary is what the checks of a canary's step must know. It reaches package rollout in the context, so that the public
// API need not have a place for it.
type Canary struct {
	// Steps is how many the canary has.
	Steps int
	Pairs []Pair
	// Objects are all of the run's, of which only the copies are judged.
	Objects []manifest.ID
	// Services holds the run's Services as it will leave them. A check may name a port that they do not have yet.
	Services map[manifest.ID]*corev1.ServiceSpec
	// Compared is told the figures after each round of a comparison. Several checks call it at once.
	Compared func(check string, original manifest.ID, onNew, onOld Counts)
}

// Pair is a Deployment with its copy.
type Pair struct {
	Original, Copy manifest.ID
	// Serves is set if a Service may send requests to its pods.
	Serves bool
}

type canaryKey struct{}

// WithCanary returns a context for a bake.
func WithCanary(ctx context.Context, canary *Canary) context.Context {
	return context.WithValue(ctx, canaryKey{}, canary)
}

// CanaryFrom returns nil unless the bake is a canary's.
func CanaryFrom(ctx context.Context) *Canary {
	canary, _ := ctx.Value(canaryKey{}).(*Canary)
	return canary
}
