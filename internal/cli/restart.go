package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/rollout"
)

func newRestart(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restart KIND/NAME",
		Short:   "Replace a workload's pods, and follow the rollout",
		Example: "  landfall restart deployment/web",
		Args:    cobra.RangeArgs(1, 2),
	}
	flags := addEditFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, id, err := a.connectTo(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
			return rollout.Restart(cmd.Context(), cluster, id, time.Time{}, options)
		})
	}
	return cmd
}
