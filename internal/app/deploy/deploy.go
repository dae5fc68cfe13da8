// Package deploy runs the releases of one environment of a landfall.yaml: in parallel along their needs, and on each of
// the environment's clusters in turn. It prints nothing.
package deploy

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// DefaultParallel is how many releases may run at once. Most of a run is waiting for pods, which costs little.
const DefaultParallel = 50

// Mode says whether a run writes.
type Mode int

// The modes. In those that write nothing, a failure stops nothing, so that one run shows all that is wrong.
const (
	Write Mode = iota
	DryRun
	// Diff is a dry run that also gives the changes.
	Diff
)

// Options say how to run a [Plan].
type Options struct {
	Mode Mode
	// Connect reaches a context of the kubeconfig, or the current one if the name is empty.
	Connect  func(ctx context.Context, name string) (*kube.Cluster, error)
	Parallel int
	// Timeout and Message replace those of every release, unless they are empty.
	Timeout op.Duration
	Message string
	// Commit and Forced are as in [op.Apply].
	Commit, Forced string
	// Start is called as each release starts, and may be called concurrently. It may be nil.
	Start func(Target) View
}

// View is told how one release is doing. Finish is called once, after the last event.
type View interface {
	Show(rollout.Event)
	Finish(Outcome)
}

// Target is a release on a cluster.
type Target struct {
	// Context is empty for the current one. Namespace is empty if it is the default of a cluster that was not reached.
	Context, Namespace, Release string
}

// Outcome is how a target ended. It has a Result, an Err, both, or else says why it was Skipped.
type Outcome struct {
	Target
	Result *rollout.Result
	// Changes are set in the mode Diff.
	Changes []release.Change
	Err     error
	Skipped string
	// Suspended is set if that is why the release was skipped.
	Suspended bool
	Took      time.Duration
}

// Succeeded reports whether what needs the release may start.
func (o Outcome) Succeeded() bool {
	return o.Err == nil && o.Result != nil && (o.Result.Verdict == rollout.Healthy || o.Result.Verdict == rollout.Unknown)
}

// Written returns the objects and hooks that the run changed, or would change.
func (o Outcome) Written() (written []manifest.ID) {
	if o.Result == nil {
		return nil
	}
	for _, object := range o.Result.Objects {
		if object.Action != "" && object.Action != rollout.Unchanged && object.Action != rollout.Kept {
			written = append(written, object.ID)
		}
	}
	return written
}

// Run returns an outcome for each release on each cluster, in the order of the plan. Once the context has ended, it starts
// no more releases, and waits for the others to end.
func (p *Plan) Run(ctx context.Context, options Options) []Outcome {
	var (
		outcomes []Outcome
		stopped  string
	)
	for _, name := range p.environment.ContextsOrCurrent() {
		if stopped != "" {
			outcomes = append(outcomes, p.skipOn(name, stopped)...)
			continue
		}
		for _, outcome := range p.runOn(ctx, name, options) {
			outcomes = append(outcomes, outcome)
			if !outcome.Succeeded() && options.Mode == Write && stopped == "" {
				stopped = fmt.Sprintf("%s did not succeed on %s", outcome.Release, name)
			}
		}
		if ctx.Err() != nil {
			stopped = interrupted
		}
	}
	return outcomes
}

const interrupted = "the deploy was interrupted"

// Skip returns the outcomes of a run that did not start.
func (p *Plan) Skip(reason string) (outcomes []Outcome) {
	for _, name := range p.environment.ContextsOrCurrent() {
		outcomes = append(outcomes, p.skipOn(name, reason)...)
	}
	return outcomes
}

func (p *Plan) skipOn(context, reason string) []Outcome {
	outcomes := make([]Outcome, len(p.steps))
	for i, s := range p.steps {
		outcomes[i] = Outcome{Target: Target{Context: context, Namespace: s.Namespace, Release: s.Name}, Skipped: reason}
	}
	return outcomes
}

// runOn has all the releases share one connection, its discovery, and their watches.
func (p *Plan) runOn(ctx context.Context, name string, options Options) []Outcome {
	cluster, err := options.Connect(ctx, name)
	if err != nil {
		outcomes := p.skipOn(name, interrupted)
		for i := 0; i < len(outcomes) && ctx.Err() == nil; i++ {
			outcomes[i].Skipped, outcomes[i].Err = "", err
		}
		return outcomes
	}
	defer cluster.Close()
	r := &clusterRun{Plan: p, Options: options, cluster: cluster, stored: newStored(cluster), outcomes: p.skipOn(name, interrupted)}
	for i, s := range p.steps {
		r.outcomes[i].Namespace = cmp.Or(s.Namespace, cluster.Namespace())
	}
	r.schedule(engine.Together(ctx))
	return r.outcomes
}
