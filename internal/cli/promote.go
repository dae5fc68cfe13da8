package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/source/git"
	"github.com/landfall-dev/landfall/internal/source/remote"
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
	checkout, path, err := findInCheckout(ctx, file, where)
	if err != nil {
		return usageErrorf("%v", err)
	}
	request.Path = path
	auth := remote.AuthFromEnvironment()
	auth.Checkout = checkout.Root
	repository, err := git.Open(checkout.URL, auth)
	if err != nil {
		return usageErrorf("%v", err)
	}
	defer func() { _ = repository.Close() }() // It only removes temporary files.
	result, err := promote.Run(ctx, a.connectTo, repository, request)
	if errors.Is(err, git.ErrNoRef) {
		return codedError{err, exitBadInput}
	}
	if err != nil {
		return err
	}
	result.Remote = remote.Display(checkout.URL)
	if !asJSON {
		terminal.PrintPromotion(a.out, result)
	} else if err := a.out.JSON(result); err != nil {
		return err
	}
	if result.Outcome == promote.Refused || result.Outcome == promote.Diverged {
		return exitStatus(exitNo)
	}
	return nil
}

// findInCheckout returns the checkout that holds a landfall.yaml, and the file's path in it.
func findInCheckout(ctx context.Context, file, where string) (git.Checkout, string, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, project.FileName)
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // Git gives the root without links.
	}
	if err != nil {
		return git.Checkout{}, "", err
	}
	checkout, err := git.FindRemote(ctx, dir, where)
	if err != nil {
		return checkout, "", err
	}
	path, err := filepath.Rel(checkout.Root, filepath.Join(dir, filepath.Base(file)))
	return checkout, path, err
}
