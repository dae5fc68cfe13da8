package rollout

import (
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/manifest"
)

// serviceSources returns the watches that show whether a change to an object takes a Service's endpoints away.
func serviceSources(manifest.ID) []mirror.Source { return nil }

// withLostEndpoints adds to an object's status what its change did to the endpoints of Services.
func (t *tracker) withLostEndpoints(_ *trackedObject, _ health.Snapshot, status health.Status) health.Status {
	return status
}
