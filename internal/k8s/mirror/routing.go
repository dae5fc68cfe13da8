package mirror

import "github.com/landfall-dev/landfall/health"

// addRouting adds to the snapshot of a Service, an Ingress or a route what it leads to.
func (m *Mirror) addRouting(*health.Snapshot) {}
