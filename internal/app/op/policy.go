package op

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/rollout"
)

// none is how the library's options say "zero", since their zero value means the default.
const none = -1

// RunOptions are the options of every operation that writes. Each command declares their flags, in its own words.
type RunOptions struct {
	DryRun  bool     `json:"dryRun,omitempty"`
	Timeout Duration `json:"timeout,omitempty" example:"10m"`
}

// FollowOptions say how a change is followed to its verdict. A nil or empty field stands for the library's default.
type FollowOptions struct {
	RollbackOnFailure bool              `json:"rollbackOnFailure,omitempty"`
	Wait              *bool             `json:"wait,omitempty"`
	Patience          Duration          `json:"patience,omitempty"`
	Settle            Duration          `json:"settle,omitempty"`
	MaxRestarts       *int              `json:"maxRestarts,omitempty"`
	HealthyWhen       map[string]string `json:"healthyWhen,omitempty" doc:"CEL rules by KIND.GROUP."`
	HealthRules       []health.Rule     `json:"healthRules,omitempty" doc:"The rules of a file for --health-rules."`
	Checks            []rollout.Check   `json:"checks,omitempty" doc:"They must pass once the objects are healthy, and throughout the bake."`
	Bake              Duration          `json:"bake,omitempty" example:"2m"`
	Canary            Percentages       `json:"canary,omitempty" for:"apply set-image" doc:"The percentage of new pods in each step."`
}

// ErrNegative is a negative value for an option that counts something.
var ErrNegative = &OptionError{
	ForJSON:  "revision, concurrency, history, maxRestarts and gracePeriod cannot be negative",
	ForFlags: "--patience, --settle and --max-restarts cannot be negative",
}

// FollowFlags returns the flags of the options. The CLI adds the others itself: those that name a file or have a syntax of
// their own, and those that depend on the command, such as --rollback-on-failure and --bake.
func (o *FollowOptions) FollowFlags() *pflag.FlagSet {
	flags := newFlagSet()
	o.Wait = flags.Bool("wait", true, "follow the change to its verdict")
	o.Patience = DurationOf(rollout.DefaultPatience)
	flags.Var(&o.Patience, "patience", "how long a blocked pod may take to recover")
	o.Settle = DurationOf(rollout.DefaultSettle)
	flags.Var(&o.Settle, "settle", "how long a new container must stay up")
	o.MaxRestarts = flags.Int("max-restarts", rollout.DefaultMaxRestarts, "how many failed starts of a container to forgive")
	return flags
}

// Waits reports whether the change is followed at all.
func (o FollowOptions) Waits() bool { return !isFalse(o.Wait) }

// Policy checks the options, and returns them in the library's form.
func (o FollowOptions) Policy(timeout Duration) (rollout.Policy, error) {
	const needsTimeout = "--timeout must be more than 0; to not wait at all, use --wait=false"
	policy := rollout.Policy{NoWait: !o.Waits(), Rules: map[schema.GroupKind]string{}, HealthRules: o.HealthRules}
	var err error
	policy.Timeout, err = timeout.library("timeout", needsTimeout)
	if err != nil {
		return policy, err
	}
	if policy.Timeout == none {
		return policy, &OptionError{ForJSON: "timeout: must be more than 0", ForFlags: needsTimeout}
	}
	policy.Patience, err = o.Patience.library("patience", ErrNegative.ForFlags)
	if err != nil {
		return policy, err
	}
	policy.Settle, err = o.Settle.library("settle", ErrNegative.ForFlags)
	if err != nil {
		return policy, err
	}
	policy.Checks = o.Checks
	policy.Bake, err = o.Bake.library("bake", "--bake cannot be negative")
	if err != nil {
		return policy, err
	}
	if o.MaxRestarts != nil {
		if *o.MaxRestarts < 0 {
			return policy, ErrNegative
		}
		policy.MaxRestarts = cmp.Or(*o.MaxRestarts, none)
	}
	for kind, rule := range o.HealthyWhen {
		policy.Rules[schema.ParseGroupKind(kind)] = rule
	}
	return policy, nil
}

// ChangeOptions are the options of every [Change].
type ChangeOptions struct {
	RunOptions
	FollowOptions
}

// Validate checks the options that every change has.
func (o ChangeOptions) Validate() error {
	if err := checkRules(o.HealthRules); err != nil {
		return &OptionError{ForJSON: "healthRules: " + err.Error(), ForFlags: "--health-rules: " + err.Error()}
	}
	_, err := o.Policy(o.Timeout)
	return cmp.Or(err, o.validateChecks(), o.validateCanary())
}

// These are the limits of one file of rules. They keep the time to compile a job's rules short.
const (
	mostRules     = 1000
	mostRuleBytes = 1 << 20
)

func checkRules(rules []health.Rule) error {
	size := 0
	for _, rule := range rules {
		size += len(rule.Kind) + len(rule.Healthy) + len(rule.Progressing) + len(rule.Failed) + len(rule.Suspended) + len(rule.Message)
	}
	if len(rules) > mostRules || size > mostRuleBytes {
		return fmt.Errorf("there are more than %d rules, or 1 MiB of them", mostRules)
	}
	_, err := health.CompileRules(rules)
	return err
}

// library returns the options in package rollout's form.
func (o ChangeOptions) library(progress Progress) (rollout.Options, error) {
	policy, err := o.Policy(o.Timeout)
	return rollout.Options{Policy: policy, RollbackOnFailure: o.RollbackOnFailure, DryRun: o.DryRun, Progress: progress}, err
}
