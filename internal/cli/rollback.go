package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/rollout"
)

func newRollback(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback KIND/NAME",
		Short:   "Return a workload to an earlier revision, and follow the rollout",
		Example: "  landfall rollback deployment/web\n  landfall rollback statefulset/db --to 3",
		Args:    cobra.RangeArgs(1, 2),
	}
	flags := addEditFlags(cmd)
	revision := cmd.Flags().Int("to", 0, "the `revision` to return to; by default the previous one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, id, err := a.connectTo(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
			return rollout.Undo(cmd.Context(), cluster, id, *revision, options)
		})
	}
	return cmd
}
