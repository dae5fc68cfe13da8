// Package op has one typed request for each operation that changes a cluster. The CLI fills a request from its flags,
// the agent from a job's JSON, and the KloverCloud bridge from its own jobs. A request checks its options with Validate
// and is carried out by Run, so an option means the same whoever sets it.
//
// The package also sorts errors into classes, from which exit codes, reasons and HTTP statuses follow.
package op

import (
	"context"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Request is any operation. Each also has a method Run, whose result depends on the operation.
type Request interface {
	// Validate checks the options without a cluster. Call it before Run. Its error is an [*OptionError].
	Validate() error
}

// Change is a request that is followed to a verdict. All are, except [Diff] and those about nodes.
type Change interface {
	Request
	Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*rollout.Result, error)
}

// Progress receives a run's events in order, one at a time. It may be nil.
type Progress = func(rollout.Event)

// OptionError is a broken rule about options, in two wordings. It is a [kube.ErrInvalid].
type OptionError struct {
	// ForJSON names the options by their JSON keys, and ForFlags by their flags.
	ForJSON, ForFlags string
}

func (e *OptionError) Error() string { return kube.ErrInvalid.Error() + ": " + e.ForJSON }
func (e *OptionError) Unwrap() error { return kube.ErrInvalid }
