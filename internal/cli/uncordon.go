package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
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
		change := drain.Uncordon
		if *all {
			change = uncordonAll
		}
		return a.changeCordons(cmd.Context(), nodes, args, output, change, func(result *drain.CordonResult) (string, bool) {
			still := "is still cordoned (" + strings.Join(result.Reasons, ", ") + ")"
			switch {
			case !result.Cordoned && result.Changed:
				return "uncordoned", true
			case !result.Cordoned:
				return "was not cordoned", true
			case result.Changed || cmd.Flags().Changed("reason"):
				return still, true
			default: // a plain "uncordon", as in kubectl, is expected to leave the node schedulable
				return still + "; lift that with --reason or --all-reasons", false
			}
		})
	}
	return cmd
}

func uncordonAll(ctx context.Context, cluster *kube.Cluster, node, reason string) (*drain.CordonResult, error) {
	result, err := drain.Uncordon(ctx, cluster, node, reason)
	for err == nil && result.Cordoned {
		result, err = drain.Uncordon(ctx, cluster, node, result.Reasons[0])
	}
	return result, err
}
