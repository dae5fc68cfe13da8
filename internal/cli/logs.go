package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/podio"
)

func newLogs(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs (POD | KIND/NAME)",
		Short:   "Print the log of a pod, or of all of a workload's pods",
		Example: "  landfall logs deployment/web -f\n  landfall logs web-0 -c app --previous",
		Args:    cobra.RangeArgs(1, 2),
	}
	options := podio.LogOptions{Warn: a.err.Warning}
	flags := cmd.Flags()
	flags.StringVarP(&options.Container, "container", "c", "", "the container, if not the pod's default one")
	flags.BoolVar(&options.AllContainers, "all-containers", false, "read every container, init containers included")
	flags.BoolVarP(&options.Follow, "follow", "f", false, "keep reading, through restarts and new pods")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "read the run before the last restart")
	options.Tail = flags.Int64("tail", -1, "how many of its existing lines to read from each container; -1 for all")
	since := flags.Duration("since", 0, "leave out lines older than this")
	timestamps := flags.Bool("timestamps", false, "start each line with its time")
	prefix := flags.Bool("prefix", false, "start each line with its pod and container (default true for a workload or --all-containers)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, target, err := a.connectToPods(cmd.Context(), args)
		if err != nil {
			return err
		}
		if *since > 0 {
			options.Since = cluster.Now().Add(-*since)
		}
		if !flags.Changed("prefix") {
			*prefix = target.GroupKind() != kinds.Pod || options.AllContainers
		}
		return podStatus(podio.Logs(cmd.Context(), cluster, target, options, func(line podio.Line) error {
			return terminal.PrintLogLine(a.out, line, *prefix, *timestamps)
		}))
	}
	return cmd
}
