package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/rollout"
)

// outputFlag is -o. Its empty value is text for people.
type outputFlag struct {
	format  string
	formats []string
}

// addOutputFlag adds -o, which takes json and any further formats.
func addOutputFlag(cmd *cobra.Command, further ...string) *outputFlag {
	output := &outputFlag{formats: append([]string{"json"}, further...)}
	cmd.Flags().VarP(output, "output", "o", "print the result as "+strings.Join(output.formats, " or "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(output.formats, cobra.ShellCompDirectiveNoFileComp))
	return output
}

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("want %s", strings.Join(o.formats, " or "))
	}
	o.format = format
	return nil
}

func (o *outputFlag) String() string { return o.format }
func (o *outputFlag) Type() string   { return "format" }
func (o *outputFlag) isJSON() bool   { return o.format == "json" }

// dryRunFlag is --dry-run, in kubectl's spellings too.
type dryRunFlag bool

func addDryRunFlag(cmd *cobra.Command, dryRun *bool, usage string) {
	cmd.Flags().VarPF((*dryRunFlag)(dryRun), "dry-run", "", usage).NoOptDefVal = "true"
}

func (d *dryRunFlag) Set(value string) error {
	switch value {
	case "true", "server":
		*d = true
	case "false", "none":
		*d = false
	case "client":
		return errors.New("a dry run always asks the server; to check files without a cluster, use 'landfall validate'")
	default:
		return errors.New("want server or none")
	}
	return nil
}

func (d *dryRunFlag) String() string { return fmt.Sprint(bool(*d)) }
func (d *dryRunFlag) Type() string   { return "bool" }

// policyFlags are the flags of every command that follows a change to its verdict.
type policyFlags struct {
	timeout, patience, settle time.Duration
	maxRestarts               int
	wait                      bool
	rules                     []string
}

func addPolicyFlags(cmd *cobra.Command) *policyFlags {
	p := &policyFlags{}
	flags := cmd.Flags()
	flags.DurationVar(&p.timeout, "timeout", rollout.DefaultTimeout, "give up after this long")
	flags.DurationVar(&p.patience, "patience", rollout.DefaultPatience, "how long a blocked pod may take to recover")
	flags.IntVar(&p.maxRestarts, "max-restarts", rollout.DefaultMaxRestarts, "how many failed starts of a container to forgive")
	flags.DurationVar(&p.settle, "settle", rollout.DefaultSettle, "how long a new container must stay up")
	flags.BoolVar(&p.wait, "wait", true, "follow the change to its verdict")
	flags.StringArrayVar(&p.rules, "healthy-when", nil, "judge a kind by a CEL rule, as `KIND.GROUP=EXPR` over object (repeatable)")
	return p
}

func (p *policyFlags) policy() (rollout.Policy, error) {
	if p.timeout <= 0 {
		return rollout.Policy{}, usageErrorf("--timeout must be more than 0; to not wait at all, use --wait=false")
	}
	if p.patience < 0 || p.settle < 0 || p.maxRestarts < 0 {
		return rollout.Policy{}, usageErrorf("--patience, --settle and --max-restarts cannot be negative")
	}
	policy := rollout.Policy{
		Timeout:     p.timeout,
		Patience:    noneIfZero(p.patience),
		MaxRestarts: noneIfZero(p.maxRestarts),
		Settle:      noneIfZero(p.settle),
		NoWait:      !p.wait,
		Rules:       map[schema.GroupKind]string{},
	}
	for _, rule := range p.rules {
		kind, expression, ok := strings.Cut(rule, "=")
		if !ok || kind == "" || expression == "" {
			return rollout.Policy{}, usageErrorf("--healthy-when %q: want KIND.GROUP=EXPR, as in Database.example.com=object.status.phase == 'Up'", rule)
		}
		policy.Rules[schema.ParseGroupKind(kind)] = expression
	}
	return policy, nil
}

// In a Policy, zero means the default.
func noneIfZero[T int | time.Duration](value T) T {
	if value == 0 {
		return -1
	}
	return value
}
