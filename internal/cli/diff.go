package cli

import (
	"cmp"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func newDiff(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff (-f FILE | -k DIR)",
		Short:   "Show what an apply would change",
		Long:    "Diff asks the server, by a dry run, what apply would do with the same flags. It exits 1 if that is anything at all.",
		Example: "  landfall diff -f k8s/ --release shop",
		Args:    cobra.NoArgs,
	}
	var request op.Diff
	input := addInputFlags(cmd)
	output := addOutputFlag(cmd)
	addReleaseNameFlag(cmd, &request.Release)
	addTimeoutFlag(cmd, &request.Timeout, timeoutUsage)
	cmd.Flags().AddFlagSet(request.Flags("diff"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(checkReleaseFlag(cmd, request.Release), validateRequest(request)); err != nil {
			return err
		}
		cluster, objects, err := a.connectAndRead(cmd.Context(), input)
		if err != nil {
			return err
		}
		request.Objects = objects
		plan, err := request.Run(cmd.Context(), cluster, func(event rollout.Event) {
			switch event.Type {
			case rollout.EventWarning:
				a.err.Warning(event.String())
			case rollout.EventInfo:
				a.err.Line(event.String())
			}
		})
		if err != nil {
			return err
		}
		plan.Result = withEmptyLists(plan.Result)
		if output.isJSON() {
			err = a.out.JSON(plan)
		} else {
			printPlan(a.out, plan)
		}
		if err == nil && len(plan.Changes) > 0 {
			return exitStatus(exitNo)
		}
		return err
	}
	return cmd
}

func printChanges(c *terminal.Stream, changes []release.Change) {
	lineStyles := map[byte]ansi.Style{'+': terminal.Good, '-': terminal.Bad, '@': terminal.Accent}
	for _, change := range changes {
		where := ""
		if change.ID.Namespace != "" {
			where = " in " + change.ID.Namespace
		}
		c.Printf("%s\n", c.Paint(terminal.Strong, change.ID.Short()+where+" would be "+string(change.Action)))
		if change.Diff == "" {
			c.Line("  only in who manages its fields, or in redacted values")
		}
		lines := strings.Split(strings.TrimSuffix(change.Diff, "\n"), "\n")
		for _, line := range lines[min(2, len(lines)):] { // the first two name the sides
			if style, ok := lineStyles[(line + " ")[0]]; ok {
				c.Printf("%s\n", c.Paint(style, line))
			} else {
				c.Line(line)
			}
		}
		c.Printf("\n")
	}
}

func printPlan(c *terminal.Stream, plan *release.Plan) {
	printChanges(c, plan.Changes)
	for _, object := range plan.Objects {
		if object.Action == rollout.Kept {
			c.Printf("%s would be %s: %s\n", terminal.Sanitize(object.ID.Short()), c.Paint(terminal.Caution, "kept"), terminal.Sanitize(object.Message))
		}
	}
	if len(plan.Changes) == 0 {
		c.Printf("%s no differences%s\n", c.Paint(terminal.Good, "✓"), terminal.Tally(plan.Objects))
		return
	}
	c.Printf("%s would change%s\n", terminal.Plural(len(plan.Changes), "object"), terminal.Tally(plan.Objects))
}
