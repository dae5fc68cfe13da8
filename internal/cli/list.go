package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newList(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List Landfall's and Helm's releases, with their health",
		Example: "  landfall list -n shop\n  landfall list -A -o json",
		Args:    cobra.NoArgs,
	}
	output := addOutputFlag(cmd)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "list the releases of every namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer cluster.Close()
		namespace, none := cluster.Namespace(), "no releases in namespace "+cluster.Namespace()+"; -A looks in all of them"
		if *everywhere {
			namespace, none = "", "no releases in any namespace"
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
		return a.out.Table(listRows(listing.Releases, *everywhere, cluster.Now()))
	}
	return cmd
}

func listRows(releases []graph.Summary, withNamespace bool, now time.Time) [][]string {
	rows := [][]string{{"NAMESPACE", "NAME", "TOOL", "REVISION", "STATUS", "UPDATED", "CHART", "HEALTH", "CAUSE"}}
	for _, r := range releases {
		if !withNamespace {
			r.Namespace = ""
		}
		updated := ""
		if !r.Updated.IsZero() {
			updated = duration.HumanDuration(max(0, now.Sub(r.Updated))) + " ago"
		}
		rows = append(rows, []string{r.Namespace, r.Release, string(r.Tool), strconv.Itoa(r.Number), r.Status, updated, terminal.ChartName(r.Chart), string(r.Verdict), r.Cause})
	}
	return withoutEmptyColumns(rows)
}
