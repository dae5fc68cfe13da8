package engine

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// preflightChecks makes sure that the policy's checks and its bake can be run once the bundle is written.
func (r *run) preflightChecks(ctx context.Context) error {
	var specs []check.Spec
	for _, c := range r.in.Options.Policy.Checks {
		specs = append(specs, check.Spec(c))
	}
	bakes := r.Policy.Bake > 0 || len(r.in.Options.Canary) > 0
	if len(specs) == 0 && !bakes {
		return nil
	}
	change := check.Change{Services: map[manifest.ID]*corev1.Service{}, Bakes: bakes}
	for _, object := range slices.Concat(r.in.Bundle, r.in.Hooks) {
		change.Objects = append(change.Objects, object.ID)
		// A Service that does not decode is left to the server's dry run, which names its file and line.
		if service := new(corev1.Service); object.Is(kinds.Service) && json.Unmarshal(object.Manifest, service) == nil {
			change.Services[object.ID] = service
		}
	}
	for _, id := range r.in.Options.Expected {
		if id.GroupKind() == kinds.Service {
			change.Objects = append(change.Objects, id)
		}
	}
	return check.Preflight(ctx, r.Cluster, specs, change)
}
