// Package engine joins the parts of a run. Each operation takes the release's lock, reads what the planner needs,
// makes a plan, and hands that to the executor. Package release offers it to Go programs, and package op to
// the CLI and the agent.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/execute"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// DefaultConcurrency is how many requests may be under way at once, unless the options say otherwise.
const DefaultConcurrency = 64

// Operation reads what the planner needs, and returns its plan. [Apply] and [Rollback] each make one.
type Operation func(context.Context, *run) (plan.Plan, error)

// run is a session with the input of its plan.
type run struct {
	*session.Session
	in plan.Input
	// fromHelm is the Helm release that the run adopts, if any.
	fromHelm *helm.Release
	// changesNothing is set by an operation that leaves the release as it is, so that its sync can go on.
	changesNothing bool
	// askedToGiveWay is set if the run has suspended the release to get its lock.
	askedToGiveWay bool
	// member is nil unless the run is one of several from [Together].
	member *member
	// canaryID is for the run's own canary, if it has one. awaitCleanUp returns once those of earlier runs are gone.
	canaryID     string
	awaitCleanUp func()
}

// Run plans an operation and carries it out, or only checks it if the options ask for a dry run.
func Run(ctx context.Context, cluster *kube.Cluster, operation Operation, options plan.Options) (*rollout.Result, error) {
	r, err := open(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	r.member = r.joinGroup(ctx)
	defer r.member.leave()
	r.WhenLocked = r.askSyncToGiveWay
	defer r.letSyncGoOn(ctx)
	executor, err := r.plan(ctx, operation)
	if errors.Is(err, errHasFailed) {
		result, err := r.repeatFailure(ctx)
		return result, r.RedactError(err)
	}
	if err != nil {
		return nil, r.RedactError(err)
	}
	if options.DryRun {
		result, err := executor.DryRun(ctx)
		return result, r.RedactError(err)
	}
	outcome, err := r.execute(ctx, executor)
	if outcome.Good && r.fromHelm != nil {
		err = cmp.Or(err, r.setHelmAside(ctx))
	}
	if outcome.RollbackOwed != nil {
		execute.FailWith(r.Session, outcome.Result, err)
		err = cmp.Or(err, r.rollBackFailure(ctx, outcome.Result, outcome.RollbackOwed))
	}
	return outcome.Result, r.RedactError(err)
}

// execute runs a plan, and takes note of what it stored.
func (r *run) execute(ctx context.Context, executor *execute.Executor) (execute.Outcome, error) {
	outcome, err := executor.Run(ctx)
	r.awaitCleanUp()
	if outcome.Latest == nil {
		return outcome, err
	}
	r.in.History.Heads = outcome.Heads
	if sync := r.in.Options.Sync; sync != nil && sync.Recorded != nil {
		sync.Recorded(outcome.Latest)
	}
	return outcome, err
}

// Diff plans an operation and prints the plan. It writes nothing.
func Diff(
	ctx context.Context, cluster *kube.Cluster, operation Operation, options plan.Options,
) (*rollout.Result, []execute.Change, error) {
	options.DryRun = true
	r, err := open(ctx, cluster, options)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	executor, err := r.plan(ctx, operation)
	if err != nil {
		return nil, nil, r.RedactError(err)
	}
	result, changes, err := executor.Diff(ctx)
	return result, changes, r.RedactError(err)
}

func open(ctx context.Context, cluster *kube.Cluster, options plan.Options) (*run, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	options.Policy.NoWait = options.Policy.NoWait || options.DryRun
	config := session.Config{
		Cluster:     cluster,
		Policy:      options.Policy,
		Concurrency: cmp.Or(options.Concurrency, DefaultConcurrency),
		Progress:    options.Progress,
	}
	if len(options.Canary) > 0 {
		config.Policy.Checks = canary.WithoutComparisons(options.Policy.Checks)
	}
	if options.Name != "" {
		config.Owner = ownership.Owner{Namespace: cluster.Namespace(), Name: options.Name}
	}
	if options.Sync != nil {
		config.Yield = options.Sync.Yield
	}
	s, err := session.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return newRun(s, options), nil
}

func newRun(s *session.Session, options plan.Options) *run {
	marker := strings.ToLower(rand.Text()[:12])
	in := plan.Input{Options: options, Owner: s.Owner, History: &record.History{}, RestartMarker: marker}
	return &run{Session: s, in: in, canaryID: canarycopy.NewID()}
}

// plan returns an executor for the operation's plan.
func (r *run) plan(ctx context.Context, operation Operation) (*execute.Executor, error) {
	timed, cancel := r.UntilTimeout(ctx)
	defer cancel()
	p, err := operation(timed, r)
	if err != nil {
		return nil, err
	}
	if err := r.admit(timed, &p); err != nil {
		return nil, err
	}
	p.Errors = append(p.Errors, r.member.claim(p)...)
	r.suspendBeforeWrites(timed, p)
	if target := r.in.Target; target != nil {
		// In an automatic rollback, the given rules were meant for the change that failed, and may be why it did.
		isAutomatic := target.Checkpoint != nil
		if err := r.AddKeptRules(ctx, target.Revision.HealthRules, isAutomatic); err != nil {
			return nil, err
		}
	}
	if p.Revision != nil {
		p.Content.Details.HealthRules = r.Rules
		r.warnOfDroppedRules()
		r.keepDecrypted(&p.Content)
	}
	r.awaitCleanUp = r.removeEarlierCanaries(ctx, p)
	r.in = r.in.ForLatePlanning()
	return execute.New(r.Session, p, r.in.History, r), nil
}

func checkOptions(options plan.Options) error {
	switch {
	case options.Name != "":
		if err := CheckName(options.Name); err != nil {
			return err
		}
	case options.RollbackOnFailure:
		return fmt.Errorf("%w: only a named release can be rolled back", kube.ErrInvalid)
	}
	if policy := options.Policy; policy.NoWait && (len(policy.Checks) > 0 || policy.Bake > 0) {
		return fmt.Errorf("%w: a change that is not waited for cannot be checked or baked", kube.ErrInvalid)
	}
	if options.Policy.NoWait && len(options.Canary) > 0 {
		return fmt.Errorf("%w: a change that is not waited for cannot have a canary", kube.ErrInvalid)
	}
	if err := canarycopy.CheckSteps(options.Canary); err != nil {
		return fmt.Errorf("%w: the canary: %w", kube.ErrInvalid, err)
	}
	if options.KeepObjects && options.DeleteData {
		return fmt.Errorf("%w: a deletion cannot both keep the objects and delete their data", kube.ErrInvalid)
	}
	if options.Concurrency < 0 || options.History < 0 {
		return fmt.Errorf("%w: the concurrency and the length of the history cannot be negative", kube.ErrInvalid)
	}
	return nil
}

// CheckName returns a [kube.ErrInvalid] unless the name can be a release's.
func CheckName(name string) error {
	if len(name) > validation.DNS1123LabelMaxLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		const rule = "use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end"
		return fmt.Errorf("%w: %q cannot name a release: %s", kube.ErrInvalid, name, rule)
	}
	return nil
}
