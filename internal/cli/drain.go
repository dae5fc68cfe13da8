package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/rollout"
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
	flags.AddFlagSet(request.Flags())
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
			printDrain(a.out, result, terminal.Elapsed(began))
		}
		return cmp.Or(err, verdictStatus(result.Verdict))
	}
	return cmd
}

func printDrain(c *terminal.Stream, result *drain.Result, took string) {
	for _, node := range result.Nodes {
		counts := map[drain.PodState]int{}
		for _, pod := range node.Pods {
			counts[pod.State]++
			printDrainedPod(c, pod, result)
		}
		name, left := "node/"+terminal.Sanitize(node.Name), terminal.Plural(counts[drain.Pending]+counts[drain.Blocked]+counts[drain.Terminating], "pod")
		switch {
		case result.DryRun && node.Verdict == rollout.Healthy:
			c.Printf("%s %s can be drained: %s would go\n", c.Paint(terminal.Good, "✓"), name, left)
		case result.DryRun:
			c.Printf("%s %s: %d of %s blocked\n", c.Paint(terminal.Bad, "✗"), name, counts[drain.Blocked], left)
		case node.Verdict == rollout.Healthy:
			var tally []string
			for _, state := range []drain.PodState{drain.Gone, drain.Stranded, drain.Skipped} {
				if counts[state] > 0 {
					tally = append(tally, fmt.Sprintf("%s %s", terminal.Plural(counts[state], "pod"), state))
				}
			}
			c.Printf("%s %s drained (%s)\n", c.Paint(terminal.Good, "✓"), name, cmp.Or(strings.Join(tally, ", "), "it had no pods"))
		case node.Verdict == rollout.Timeout:
			c.Printf("%s %s timed out after %s with %s left; %s\n", c.Paint(terminal.Bad, "✗"), name, took, left, cordonState(node))
		case node.Verdict == rollout.Failed:
			why := cmp.Or(node.Message, terminal.Plural(counts[drain.Blocked], "pod")+" cannot go")
			c.Printf("%s %s is not drained: %s; %s\n", c.Paint(terminal.Bad, "✗"), name, terminal.Sanitize(why), cordonState(node))
		default:
			c.Printf("%s %s is not drained; %s\n", c.Paint(terminal.Caution, "…"), name, cordonState(node))
		}
	}
	if result.DryRun {
		c.Line("dry run; nothing was changed")
	}
}

func cordonState(node drain.NodeResult) string {
	if node.Cordoned {
		return "it stays cordoned"
	}
	return "it is not cordoned"
}

func printDrainedPod(c *terminal.Stream, pod drain.PodResult, result *drain.Result) {
	state, style := string(pod.State), terminal.Caution
	switch {
	case pod.State == drain.Pending && result.DryRun:
		state, style = "would go", terminal.Good
	case pod.State == drain.Pending && pod.Message == "":
		return
	case pod.State == drain.Gone:
		style = terminal.Good
	case pod.State == drain.Skipped:
		style = terminal.Faint
	case pod.State == drain.Blocked:
		style = terminal.Bad
	}
	line := pod.Namespace + "/" + pod.Name
	if pod.Message != "" {
		line += ": " + pod.Message
	}
	c.Printf("  %s %s\n", c.Paint(style, fmt.Sprintf("%-11s", state)), terminal.Sanitize(line))
}
