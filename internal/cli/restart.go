package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
)

func newRestart(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restart KIND/NAME",
		Short:   "Replace a workload's pods, and follow the rollout",
		Example: "  landfall restart deployment/web",
		Args:    cobra.RangeArgs(1, 2),
	}
	var request op.Restart
	flags := addEditFlags(cmd, &request.Edit)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.runEdit(cmd.Context(), flags, args, &request)
	}
	return cmd
}
