package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
)

func newScale(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "scale KIND/NAME --replicas N",
		Short:   "Set the number of replicas, and follow the change",
		Example: "  landfall scale deployment/web --replicas 5",
		Args:    cobra.RangeArgs(1, 2),
	}
	var request op.Scale
	flags := addEditFlags(cmd, &request.Edit)
	cmd.Flags().Int32Var(&request.Replicas, "replicas", 0, "the new number of replicas")
	_ = cmd.MarkFlagRequired("replicas")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.runEdit(cmd.Context(), flags, args, &request)
	}
	return cmd
}
