// Package promote decides whether a commit has proved itself in one environment, so that it may go on to the next.
package promote

import (
	"context"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/kube"
)

// Connect reaches a context of the kubeconfig, or the current one if the name is empty.
type Connect func(ctx context.Context, name string) (*kube.Cluster, error)

// Refusal is a gate that is shut. A command that it ends exits 1.
type Refusal struct {
	// Environment is the one that the commit has yet to prove itself in.
	Environment string
}

func (r *Refusal) Error() string { return "the health of " + r.Environment + " cannot be read yet" }

// Check returns nil if the project's files may be deployed to an environment, and a [*Refusal] if they may not.
func Check(_ context.Context, _ Connect, p *project.Project, environment, _ string) error {
	for _, e := range p.Environments {
		if e.Name == environment && e.After != "" {
			return &Refusal{Environment: e.After}
		}
	}
	return nil
}
