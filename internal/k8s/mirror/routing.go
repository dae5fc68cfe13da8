package mirror

import (
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// routingSources returns what must be watched to see where a Service, an Ingress or a route leads.
func routingSources(manifest.ID) []Source { return nil }

// addRouting adds to the snapshot of such an object what it leads to.
func (m *Mirror) addRouting(*health.Snapshot) {}
