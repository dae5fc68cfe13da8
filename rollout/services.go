package rollout

import "github.com/landfall-dev/landfall/health"

// withoutRouting leaves out where an object leads. While a run is writing, that says nothing of how it will end.
func withoutRouting(snapshot health.Snapshot) health.Snapshot { return snapshot }
