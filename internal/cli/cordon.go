package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

func newCordon(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cordon NODE...",
		Short:   "Keep new pods off nodes, for a reason",
		Example: "  landfall cordon node-1 --reason rebooting",
	}
	nodes := addNodeFlags(cmd)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.changeCordons(cmd.Context(), nodes, args, output, func(names []string) op.CordonChange {
			return op.Cordon{Nodes: names, Reason: nodes.reason}
		})
	}
	return cmd
}

// nodeFlags are those of cordon, uncordon and drain.
type nodeFlags struct{ selector, reason string }

func addNodeFlags(cmd *cobra.Command) *nodeFlags {
	nodes := &nodeFlags{}
	cmd.Flags().StringVarP(&nodes.selector, "selector", "l", "", "choose the nodes by label")
	cmd.Flags().StringVar(&nodes.reason, "reason", drain.Manual, "what the cordon is for: updating, rebooting, deleting, or any text")
	refuseRepeats(cmd, "selector", "reason")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if (len(args) == 0) == (strings.TrimSpace(nodes.selector) == "") {
			return errors.New("choose nodes either by name or with -l SELECTOR")
		}
		return nil
	}
	return nodes
}

func (a *app) connectToNodes(ctx context.Context, flags *nodeFlags, args []string) (*kube.Cluster, []string, error) {
	cluster, err := a.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, arg := range args {
		kind, name, qualified := strings.Cut(arg, "/")
		if !qualified {
			name = arg
		} else if kind != "node" && kind != "nodes" && kind != "no" {
			return nil, nil, usageErrorf("%q does not name a node", arg)
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		return cluster, names, nil
	}
	nodes, err := kube.List[corev1.Node](ctx, cluster, "", kube.Selector{Labels: flags.selector})
	if err == nil && len(nodes) == 0 {
		err = codedError{errors.New("no node matches " + flags.selector), exitNo}
	}
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return cluster, names, err
}

// changeCordons runs the request for the chosen nodes, and prints a line about each.
func (a *app) changeCordons(
	ctx context.Context, flags *nodeFlags, args []string, output *outputFlag, requestFor func(nodes []string) op.CordonChange,
) error {
	cluster, names, err := a.connectToNodes(ctx, flags, args)
	if err != nil {
		return err
	}
	report, err := requestFor(names).Run(ctx, cluster, func(event rollout.Event) {
		if !output.isJSON() {
			a.out.Line("node/" + event.Object.Name + " " + event.Message)
		}
	})
	if output.isJSON() {
		err = errors.Join(err, a.out.JSON(report))
	}
	if err != nil {
		return err
	}
	return verdictStatus(report.Verdict)
}
