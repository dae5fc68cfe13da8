package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newHistory(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history RELEASE",
		Short:   "List the revisions of a Landfall or Helm release: who deployed what, and why it failed",
		Example: "  landfall history shop -n shop\n  landfall history shop -o wide",
		Args:    cobra.ExactArgs(1),
	}
	choice := addReleaseFlags(cmd)
	output := addOutputFlag(cmd, "wide")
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
		lastFailure := graph.LastFailure(revisions)
		if output.isJSON() {
			return a.out.JSON(struct {
				Revisions   []graph.HistoryEntry `json:"revisions"`
				LastFailure *graph.Failure       `json:"lastFailure,omitempty"`
			}{revisions, lastFailure})
		}
		return terminal.PrintHistory(a.out, revisions, lastFailure, output.format == "wide")
	}
	return cmd
}
