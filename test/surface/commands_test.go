package surface

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/cli"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	var contents, pages strings.Builder
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if cmd.Runnable() && cmd != root || cmd.Name() == "completion" {
			fmt.Fprintf(&contents, "| [%s](#%s) | %s |\n",
				strings.TrimPrefix(cmd.CommandPath(), "landfall "), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
			fmt.Fprintf(&pages, "\n## %s\n\n%s\n\n```\n%s\n", cmd.CommandPath(), strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), cmd.UseLine())
			for _, section := range [][2]string{{"Examples", cmd.Example}, {"Flags", cmd.LocalFlags().FlagUsages()}} {
				if section[1] != "" {
					fmt.Fprintf(&pages, "\n%s:\n%s\n", section[0], strings.TrimRight(section[1], "\n"))
				}
			}
			pages.WriteString("```\n")
		}
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && cmd.Name() != "completion" {
				describe(sub)
			}
		}
	}
	describe(root)
	compare(t, "docs/commands.md", "# Commands\n\nThis page is made from the program's own help by `make generate`.\n\n"+
		"| Command | Does |\n|---|---|\n"+
		contents.String()+"\nEvery command takes kubectl's connection flags:\n\n```\n"+root.PersistentFlags().FlagUsages()+"```\n"+pages.String())
}
