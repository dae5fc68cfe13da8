package cli

import (
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

// environmentFlagNames make diff preview a deploy, in place of one input.
var environmentFlagNames = []string{"env", "file", "only", "parallel"}

func addEnvironmentFlags(cmd *cobra.Command) *projectFlags {
	chosen := addProjectFlags(cmd, "")
	cmd.Flags().StringVar(&chosen.environment, "env", "", "show what deploy would change in this `ENV` of landfall.yaml")
	refuseRepeats(cmd, "env")
	_ = cmd.RegisterFlagCompletionFunc("env", chosen.completeEnvironment)
	return chosen
}

func (a *app) diffEnvironment(cmd *cobra.Command, chosen *projectFlags, timeout op.Duration, output *outputFlag) (err error) {
	ctx := cmd.Context()
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(environmentFlagNames, flag.Name) && flag.Name != "output" && flag.Name != "timeout" {
			err = usageErrorf("--env and --file take the releases and their options from the file, so they do not go with --%s", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("timeout") {
		chosen.timeout = timeout
	}
	d, err := a.openProject(chosen)
	if err != nil {
		return err
	}
	if err := a.loadPlan(ctx, d.plan); err != nil {
		return err
	}
	d.options.Mode = deploy.Diff
	d.options.Start = terminal.NewDeployView(terminal.DeployOptions{Out: a.out, Err: a.err, Environment: d.environment}).StartDiff
	summary := terminal.Deployment{Environment: d.environment.Name, DryRun: true, Outcomes: d.plan.Run(ctx, d.options)}
	code := deploymentCode(ctx, summary)
	// Exit code 1 says that there are differences, so no error may have it.
	if slices.ContainsFunc(summary.Outcomes, func(o deploy.Outcome) bool { return o.Err != nil }) {
		code = max(code, exitBadInput)
	}
	switch {
	case code == exitInterrupted:
	case output.isJSON():
		err = a.out.JSON(newDeployDocument(summary, code))
	case output.format == "markdown":
		terminal.PrintPreviewAsMarkdown(a.out, summary)
	default:
		err = terminal.PrintPreview(a.out, summary)
	}
	return statusOr(ctx, code, err)
}

// isProjectFile catches "diff -f landfall.yaml", which is an easy slip since deploy takes that file with -f.
func isProjectFile(path string) bool { return filepath.Base(path) == project.FileName }
