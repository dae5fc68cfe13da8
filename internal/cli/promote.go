package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/source/git"
)

func newPromote(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "promote ENV",
		Short:   "Move an environment's branch to the newest commit that has passed the one before",
		Example: "  landfall promote production --dry-run\n  landfall promote production",
		Args:    cobra.ExactArgs(1),
	}
	var request promote.Request
	output := addOutputFlag(cmd)
	file := cmd.Flags().StringP("file", "f", project.FileName, "the `FILE` that names the environments")
	where := cmd.Flags().String("remote", "", "the Git remote's `NAME` or URL; by default the checkout's")
	addDryRunFlag(cmd, &request.DryRun, "decide, and move no branch")
	cmd.Flags().DurationVar(&request.Timeout, "timeout", promote.DefaultTimeout, "say no if a cluster takes longer than this to answer")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Timeout <= 0 {
			return usageErrorf("--timeout must be more than 0")
		}
		request.Environment = args[0]
		request.Project, err = project.Read(*file)
		if err != nil {
			return err
		}
		_, earlier, err := request.Environments()
		if err != nil {
			return codedError{err, exitBadInput}
		}
		if err := a.checkContexts(earlier.Contexts...); err != nil {
			return err
		}
		return a.runPromote(cmd.Context(), request, *file, *where, output.isJSON())
	}
	return cmd
}

func (a *app) runPromote(ctx context.Context, request promote.Request, file, where string, asJSON bool) error {
	if strings.HasPrefix(where, "oci://") {
		return usageErrorf("--remote: promote moves a Git branch, and a registry has none; name the repository that the artifact is built from")
	}
	origin, err := promote.OpenOrigin(ctx, file, where)
	if err != nil {
		return usageErrorf("%v", err)
	}
	defer origin.Close()
	result, err := origin.Promote(ctx, a.connectTo, request)
	if errors.Is(err, git.ErrNoRef) {
		return codedError{err, exitBadInput}
	}
	if err != nil {
		return err
	}
	if !asJSON {
		terminal.PrintPromotion(a.out, result)
	} else if err := a.out.JSON(result); err != nil {
		return err
	}
	if result.IsNo() {
		return exitStatus(exitNo)
	}
	return nil
}
