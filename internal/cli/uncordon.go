package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/app/op"
)

func newUncordon(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uncordon NODE...",
		Short:   "Lift one reason's cordon from nodes",
		Long:    "Lift one reason's cordon from nodes. A node takes pods again when no reason is left.",
		Example: "  landfall uncordon node-1 --reason rebooting",
	}
	nodes := addNodeFlags(cmd)
	output := addOutputFlag(cmd)
	all := cmd.Flags().Bool("all-reasons", false, "lift everyone's cordon")
	cmd.MarkFlagsMutuallyExclusive("reason", "all-reasons")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.changeCordons(cmd.Context(), nodes, args, output, func(names []string) op.CordonChange {
			request := op.Uncordon{Cordon: op.Cordon{Nodes: names}, AllReasons: *all}
			if cmd.Flags().Changed("reason") {
				request.Reason = cmp.Or(nodes.reason, drain.Manual)
			}
			return request
		})
	}
	return cmd
}
