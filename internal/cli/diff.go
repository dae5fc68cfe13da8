package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newDiff(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff (-f FILE | -k DIR | --chart CHART | --from REVISION | --env ENV)",
		Short: "Show what an apply would change",
		Long: `Diff asks the server, by a dry run, what apply would do with the same flags. It exits 1 if that is anything at all.
With --from it compares two stored revisions of a release. With --env or --file it shows what deploy
would change, for every release of a landfall.yaml on every cluster.`,
		Example: "  landfall diff -f k8s/ --release shop\n  landfall diff --chart ./chart --release shop -f prod.yaml\n" +
			"  landfall diff --release shop --from 3\n  landfall diff --env production -o markdown",
		Args: cobra.NoArgs,
	}
	var request op.Diff
	input := addChartInputFlags(cmd)
	revisions := addRevisionFlags(cmd)
	chosen := addEnvironmentFlags(cmd)
	output := addOutputFlag(cmd, "markdown")
	addReleaseNameFlag(cmd, &request.Release)
	addTimeoutFlag(cmd, &request.Timeout, timeoutUsage)
	cmd.Flags().AddFlagSet(request.ReleaseFlags("diff"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if slices.ContainsFunc(environmentFlagNames, cmd.Flags().Changed) {
			return a.diffEnvironment(cmd, chosen, request.Timeout, output)
		}
		if slices.ContainsFunc(input.files, isProjectFile) && !input.isChart() {
			return usageErrorf("-f names manifests; to preview a %s, use --env ENV or --file FILE", project.FileName)
		}
		if output.format == "markdown" {
			return usageErrorf("-o markdown needs --env ENV or --file FILE")
		}
		if revisions.given(cmd) {
			return a.diffRevisions(cmd, revisions, request.Release, output)
		}
		err := cmp.Or(
			checkReleaseFlag(cmd, request.Release),
			input.checkChartRelease(request.Release),
			validateRequest(request),
			input.checkChartFlags(cmd, request.ReleaseOptions),
		)
		if err != nil {
			return err
		}
		cluster, loaded, err := a.connectAndLoad(cmd.Context(), input)
		if err != nil {
			return err
		}
		// The command keeps its own request until it exits. A copy lets the decoded objects leave memory early in the run.
		request := request
		request.Input = loaded
		view := terminal.NewNotices(a.err)
		plan, err := request.Run(cmd.Context(), cluster, view.Show)
		view.Stop()
		if err != nil {
			return err
		}
		plan.Result = withEmptyLists(plan.Result)
		if output.isJSON() {
			err = a.out.JSON(plan)
		} else {
			terminal.PrintPlan(a.out, plan)
		}
		if err == nil && len(plan.Changes) > 0 {
			return exitStatus(exitNo)
		}
		return err
	}
	return cmd
}
