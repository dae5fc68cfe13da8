package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newList(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List Landfall's and Helm's releases, with their health",
		Example: "  landfall list -n shop\n  landfall list -A -o json\n  landfall list --contexts staging,paris",
		Args:    cobra.NoArgs,
	}
	output := addOutputFlag(cmd, "wide")
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the releases of every namespace")
	contexts := cmd.Flags().StringSlice("contexts", nil, "show what runs on each of these `CONTEXTS` of the kubeconfig, side by side")
	cmd.Flags().Duration("timeout", 0, "with --contexts, give up on a context after this long (default 1m)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch hasTimeout := cmd.Flags().Changed("timeout"); {
		case hasTimeout && a.timeout <= 0:
			return usageErrorf("--timeout must be more than 0")
		case cmd.Flags().Changed("contexts"):
			return a.listContexts(cmd.Context(), *contexts, *everywhere, output)
		case hasTimeout:
			return usageErrorf("--timeout needs --contexts")
		}
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer cluster.Close()
		namespace := cluster.Namespace()
		none := "no releases in namespace " + namespace + "; -A looks in all of them"
		if *everywhere {
			namespace = ""
			none = "no releases in any namespace"
		}
		listing, err := graph.List(cmd.Context(), cluster, namespace)
		if err != nil {
			return err
		}
		if output.isJSON() {
			return a.out.JSON(listing)
		}
		defer a.err.Warnings(listing.Warnings)
		if len(listing.Releases) == 0 {
			a.err.Line(none)
			return nil
		}
		return terminal.PrintReleases(a.out, listing.Releases, *everywhere, output.format == "wide", cluster.Now())
	}
	return cmd
}
