package rollout

import (
	"context"
	"fmt"

	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Check asks the application whether it works, through the API server. It has either HTTP or Prometheus.
type Check struct {
	// HTTP is http://SERVICE[.NAMESPACE][:PORT]/PATH. It is asked of each new pod behind the Service, and 2xx passes.
	HTTP string `json:"http,omitempty"`
	// Prometheus is http://SERVICE[.NAMESPACE]:PORT, with the path that Prometheus is served under, if any.
	Prometheus string `json:"prometheus,omitempty"`
	// Query is PromQL, in which $pods stands for a regular expression of the new pods' names.
	Query string `json:"query,omitempty"`
	// Min and Max bound every series of the query's result. At least one is needed.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	// Bad and Total take the place of Query in a comparison, which runs only in a canary. They are PromQL for two counters,
	// in which $pods stands for the pods of each side in turn. The check fails if the new pods' share of bad is really higher.
	Bad   string `json:"bad,omitempty"`
	Total string `json:"total,omitempty"`
}

func parseChecks(checks []Check) ([]check.Check, error) {
	parsed := make([]check.Check, len(checks))
	for i, c := range checks {
		var err error
		parsed[i], err = check.Parse(check.Spec(c))
		if err != nil {
			return nil, fmt.Errorf("%w: %w", kube.ErrInvalid, err)
		}
	}
	return parsed, nil
}

// preflightChecks is for a run that writes none of the Services.
func preflightChecks(ctx context.Context, cluster *kube.Cluster, policy Policy, ids ...manifest.ID) error {
	specs := make([]check.Spec, len(policy.Checks))
	for i, c := range policy.Checks {
		specs[i] = check.Spec(c)
	}
	return check.Preflight(ctx, cluster, specs, check.Change{Objects: ids, Bakes: policy.Bake > 0})
}
