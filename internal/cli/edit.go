package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/rollout"
)

// editFlags are the flags of every command that changes one object and follows it.
type editFlags struct {
	policy           *policyFlags
	output           *outputFlag
	rollback, dryRun bool
}

func addEditFlags(cmd *cobra.Command) *editFlags {
	flags := &editFlags{policy: addPolicyFlags(cmd), output: addOutputFlag(cmd)}
	cmd.Flags().BoolVar(&flags.rollback, "rollback-on-failure", false, "take the change back if it fails or times out")
	addDryRunFlag(cmd, &flags.dryRun, "have the server check the change, and store nothing")
	return flags
}

func (f *editFlags) checkedPolicy() (rollout.Policy, error) {
	policy, err := f.policy.policy()
	if err == nil && f.rollback && policy.NoWait {
		err = usageErrorf("--rollback-on-failure needs a verdict, so it cannot go with --wait=false")
	}
	return policy, err
}

func (a *app) runEdit(flags *editFlags, edit func(rollout.Options) (*rollout.Result, error)) error {
	policy, err := flags.checkedPolicy()
	if err != nil {
		return err
	}
	return a.runChange(flags.output, func(progress func(rollout.Event)) (*rollout.Result, error) {
		return edit(rollout.Options{Policy: policy, RollbackOnFailure: flags.rollback, DryRun: flags.dryRun, Progress: progress})
	})
}
