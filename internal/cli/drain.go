package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/app/op"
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
		view := a.newProgress()
		result, err := request.Run(cmd.Context(), cluster, view.show)
		view.stop()
		switch {
		case result == nil:
			return err
		case output.isJSON():
			err = cmp.Or(err, a.out.json(result))
		default:
			printDrain(a.out, result, elapsed(began))
		}
		return cmp.Or(err, verdictStatus(result.Verdict))
	}
	return cmd
}

func printDrain(c *console, result *drain.Result, took string) {
	for _, node := range result.Nodes {
		counts := map[drain.PodState]int{}
		for _, pod := range node.Pods {
			counts[pod.State]++
			printDrainedPod(c, pod, result)
		}
		name, left := "node/"+inert(node.Name), plural(counts[drain.Pending]+counts[drain.Blocked]+counts[drain.Terminating], "pod")
		switch {
		case result.DryRun && node.Verdict == rollout.Healthy:
			c.printf("%s %s can be drained: %s would go\n", c.paint(good, "✓"), name, left)
		case result.DryRun:
			c.printf("%s %s: %d of %s blocked\n", c.paint(bad, "✗"), name, counts[drain.Blocked], left)
		case node.Verdict == rollout.Healthy:
			var tally []string
			for _, state := range []drain.PodState{drain.Gone, drain.Stranded, drain.Skipped} {
				if counts[state] > 0 {
					tally = append(tally, fmt.Sprintf("%s %s", plural(counts[state], "pod"), state))
				}
			}
			c.printf("%s %s drained (%s)\n", c.paint(good, "✓"), name, cmp.Or(strings.Join(tally, ", "), "it had no pods"))
		case node.Verdict == rollout.Timeout:
			c.printf("%s %s timed out after %s with %s left; %s\n", c.paint(bad, "✗"), name, took, left, cordonState(node))
		case node.Verdict == rollout.Failed:
			why := cmp.Or(node.Message, plural(counts[drain.Blocked], "pod")+" cannot go")
			c.printf("%s %s is not drained: %s; %s\n", c.paint(bad, "✗"), name, inert(why), cordonState(node))
		default:
			c.printf("%s %s is not drained; %s\n", c.paint(caution, "…"), name, cordonState(node))
		}
	}
	if result.DryRun {
		c.line("dry run; nothing was changed")
	}
}

func cordonState(node drain.NodeResult) string {
	if node.Cordoned {
		return "it stays cordoned"
	}
	return "it is not cordoned"
}

func printDrainedPod(c *console, pod drain.PodResult, result *drain.Result) {
	state, style := string(pod.State), caution
	switch {
	case pod.State == drain.Pending && result.DryRun:
		state, style = "would go", good
	case pod.State == drain.Pending && pod.Message == "":
		return
	case pod.State == drain.Gone:
		style = good
	case pod.State == drain.Skipped:
		style = faint
	case pod.State == drain.Blocked:
		style = bad
	}
	line := pod.Namespace + "/" + pod.Name
	if pod.Message != "" {
		line += ": " + pod.Message
	}
	c.printf("  %s %s\n", c.paint(style, fmt.Sprintf("%-11s", state)), inert(line))
}
