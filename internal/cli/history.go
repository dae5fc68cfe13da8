package cli

import (
	"slices"
	"strconv"
	"time"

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
	choice, output := addReleaseFlags(cmd), addOutputFlag(cmd)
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
		rows := [][]string{{"REVISION", "UPDATED", "STATUS", "CHART", "APP VERSION", "OBJECTS", "DESCRIPTION"}}
		for _, r := range revisions {
			rows = append(rows, []string{
				strconv.Itoa(r.Number), r.Updated.Local().Format(time.DateTime), r.Status, terminal.ChartName(r.Chart), r.Chart.AppVersion, strconv.Itoa(r.Objects), r.Description,
			})
		}
		return a.out.Table(withoutEmptyColumns(rows))
	}
	return cmd
}

// withoutEmptyColumns drops the columns that have only their heading.
func withoutEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}
