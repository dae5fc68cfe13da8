package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newHistory(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history RELEASE",
		Short:   "List the revisions of a Landfall or Helm release",
		Example: "  landfall history shop -n shop",
		Args:    cobra.ExactArgs(1),
	}
	choice := addReleaseFlags(cmd)
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer cluster.Close()
		revisions, err := graph.History(cmd.Context(), cluster, choice.ref(args[0]))
		if err != nil {
			return withChoices(err)
		}
		if output.isJSON() {
			return a.out.JSON(map[string][]graph.HistoryEntry{"revisions": revisions})
		}
		return terminal.PrintHistory(a.out, revisions)
	}
	return cmd
}
