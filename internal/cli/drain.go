package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newDrain(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "drain NODE...",
		Short:   "Cordon nodes and move their pods off, within their disruption budgets",
		Example: "  landfall drain node-1 --dry-run\n  landfall drain node-1 --surge --reason updating",
	}
	var request op.Drain
	nodes := addNodeFlags(cmd)
	output := addOutputFlag(cmd)
	addDryRunFlag(cmd, &request.DryRun, "show which pods would go and which are blocked, and change nothing")
	addTimeoutFlag(cmd, &request.Timeout, timeoutUsage+"; 0 for never")
	flags := cmd.Flags()
	flags.AddFlagSet(request.DrainFlags())
	refuseRepeats(cmd, "pod-selector", "spare")
	flags.BoolVar(&request.DisableEviction, "disable-eviction", false, "delete pods directly, going round their disruption budgets")
	ignoreDaemonSets := flags.Bool("ignore-daemonsets", true, "skip DaemonSets' pods; if false, they stop the drain")
	skipWait := flags.Int("skip-wait-for-delete-timeout", 0, "do not wait for a pod that should have been gone this many `seconds` ago")
	flags.Int64("chunk-size", 500, "accepted for kubectl's sake; lists are always paged")
	_ = flags.MarkHidden("chunk-size")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Reason = nodes.reason
		request.RefuseDaemonSets = !*ignoreDaemonSets
		request.SkipWaitForDelete = time.Duration(*skipWait) * time.Second
		if err := validateRequest(request); err != nil {
			return err
		}
		cluster, names, err := a.connectToNodes(cmd.Context(), nodes, args)
		if err != nil {
			return err
		}
		request.Nodes = names
		began := time.Now()
		view := terminal.NewProgress(a.err)
		result, err := request.Run(cmd.Context(), cluster, view.Show)
		view.Stop()
		switch {
		case result == nil:
			return err
		case output.isJSON():
			err = cmp.Or(err, a.out.JSON(result))
		default:
			terminal.PrintDrain(a.out, result, terminal.Elapsed(began))
		}
		return cmp.Or(err, verdictStatus(result.Verdict))
	}
	return cmd
}
