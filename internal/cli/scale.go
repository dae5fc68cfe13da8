package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/rollout"
)

func newScale(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "scale KIND/NAME --replicas N",
		Short:   "Set the number of replicas, and follow the change",
		Example: "  landfall scale deployment/web --replicas 5",
		Args:    cobra.RangeArgs(1, 2),
	}
	flags := addEditFlags(cmd)
	replicas := cmd.Flags().Int32("replicas", 0, "the new number of replicas")
	_ = cmd.MarkFlagRequired("replicas")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, id, err := a.connectTo(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
			return rollout.Scale(cmd.Context(), cluster, id, *replicas, options)
		})
	}
	return cmd
}
