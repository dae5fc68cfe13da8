package cli

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/release"
)

func newHistory(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history RELEASE",
		Short:   "List a release's revisions",
		Example: "  landfall history shop -n shop",
		Args:    cobra.ExactArgs(1),
	}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		revisions, err := release.History(cmd.Context(), cluster, args[0])
		if err != nil {
			return err
		}
		if output.isJSON() {
			return a.out.json(map[string][]release.Revision{"revisions": revisions})
		}
		rows := [][]string{{"REVISION", "UPDATED", "STATUS", "OBJECTS", "DESCRIPTION"}}
		for _, r := range revisions {
			rows = append(rows, []string{strconv.Itoa(r.Revision), r.Updated.Local().Format(time.DateTime), r.Status, strconv.Itoa(r.Objects), r.Description})
		}
		return a.out.table(rows)
	}
	return cmd
}
