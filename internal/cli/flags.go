package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/app/op"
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
	completeWith(cmd, "output", output.formats...)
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

// completeWith makes the shell offer these values for a flag, and no file names.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// dryRunFlag is --dry-run. It also takes kubectl's values "server" and "none".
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

const timeoutUsage = "give up after this long"

func addTimeoutFlag(cmd *cobra.Command, timeout *op.Duration, usage string) {
	*timeout = op.DurationOf(rollout.DefaultTimeout)
	cmd.Flags().Var(timeout, "timeout", usage)
}

// followFlags are the flags of every command that follows a change to its verdict.
type followFlags struct {
	options *op.ChangeOptions
	// rules are the values of --healthy-when, which parse puts into the options.
	rules     []string
	ruleFiles *ruleFilesFlag
	checks    checkFlags
}

func addFollowFlags(cmd *cobra.Command, options *op.ChangeOptions) *followFlags {
	f := &followFlags{options: options}
	addTimeoutFlag(cmd, &options.Timeout, timeoutUsage)
	cmd.Flags().AddFlagSet(options.FollowFlags())
	cmd.Flags().StringArrayVar(&f.rules, "healthy-when", nil, "judge a kind by a CEL rule, as `KIND.GROUP=EXPR` over object (repeatable)")
	f.ruleFiles = addRuleFilesFlag(cmd)
	cmd.Flags().BoolP("quiet", "q", false, "print only warnings, failures and the last line")
	return f
}

// parse checks the flags, and completes the options. Call it before the options are used.
func (f *followFlags) parse() (err error) {
	f.options.HealthRules, err = f.ruleFiles.read()
	if err != nil {
		return err
	}
	f.options.Checks, err = f.checks.read()
	if err != nil {
		return err
	}
	if err := validateRequest(f.options); err != nil {
		return err
	}
	f.options.HealthyWhen = map[string]string{}
	for _, rule := range f.rules {
		kind, expression, ok := strings.Cut(rule, "=")
		if !ok || kind == "" || expression == "" {
			return usageErrorf("--healthy-when %q: want KIND.GROUP=EXPR, as in Database.example.com=object.status.phase == 'Up'", rule)
		}
		// "Pod" and "Pod." are one kind, and the last rule for a kind must win.
		f.options.HealthyWhen[schema.ParseGroupKind(kind).String()] = expression
	}
	return nil
}

// validateRequest returns the request's error as one of usage, in the wording that names flags.
func validateRequest(request op.Request) error {
	err := request.Validate()
	if invalid, ok := errors.AsType[*op.OptionError](err); ok {
		return usageErrorf("%s", invalid.ForFlags)
	}
	return err
}
