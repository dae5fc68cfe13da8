package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
)

// editFlags are the flags of every command that changes one object and follows it.
type editFlags struct {
	edit   *op.Edit
	follow *followFlags
	output *outputFlag
}

func addEditFlags(cmd *cobra.Command, edit *op.Edit) *editFlags {
	cmd.Flags().BoolVar(&edit.RollbackOnFailure, "rollback-on-failure", false, "take the change back if it fails or times out")
	addDryRunFlag(cmd, &edit.DryRun, "have the server check the change, and store nothing")
	return &editFlags{edit: edit, follow: addFollowFlags(cmd, &edit.ChangeOptions).withChecks(cmd), output: addOutputFlag(cmd)}
}

// parse checks the flags, and completes the edit's options.
func (f *editFlags) parse() error {
	if err := f.follow.parse(); err != nil {
		return err
	}
	if f.edit.RollbackOnFailure && !f.edit.Waits() {
		return usageErrorf("--rollback-on-failure needs a verdict, so it cannot go with --wait=false")
	}
	return nil
}

// runEdit runs a request on the object that args name. request must be a pointer to the struct whose op.Edit was given
// to addEditFlags, because the object is filled in here.
func (a *app) runEdit(ctx context.Context, flags *editFlags, args []string, request op.Change) error {
	cluster, id, err := a.connectToObject(ctx, args)
	if err != nil {
		return err
	}
	flags.edit.Object = id
	if err := flags.parse(); err != nil {
		return err
	}
	if err := validateRequest(request); err != nil {
		return err
	}
	return a.runRequest(ctx, cluster, flags.output, request)
}
