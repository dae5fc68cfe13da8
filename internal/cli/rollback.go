package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/kube"
)

func newRollback(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback (RELEASE | KIND/NAME)",
		Short: "Return a release or a workload to an earlier revision, and follow the rollout",
		Example: `  landfall rollback shop --dry-run
  landfall rollback shop
  landfall rollback deployment/web
  landfall rollback statefulset/db --to 3`,
		Args: cobra.RangeArgs(1, 2),
	}
	// Only the arguments tell which of the two requests is meant. The flags that both take are read into undo.
	var (
		undo     op.Undo
		rollback op.Rollback
	)
	flags := addEditFlags(cmd, &undo.Edit)
	cmd.Flags().IntVar(&undo.Revision, "to", 0,
		"the `revision` to return to; by default the previous one, and of a release the previous good one")
	releaseOnly := rollback.ReleaseFlags("rollback")
	cmd.Flags().AddFlagSet(releaseOnly)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && !strings.Contains(args[0], "/") {
			rollback.Release = args[0]
			rollback.Revision = undo.Revision
			return a.rollbackRelease(cmd.Context(), flags, rollback)
		}
		if name := firstChanged(releaseOnly); name != "" {
			return usageErrorf("--%s is for the rollback of a release, not of one workload", name)
		}
		return a.runEdit(cmd.Context(), flags, args, &undo)
	}
	return cmd
}

// firstChanged returns the name of the first of these flags that the user gave, or "".
func firstChanged(flags *pflag.FlagSet) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && name == "" {
			name = flag.Name
		}
	})
	return name
}

func (a *app) rollbackRelease(ctx context.Context, flags *editFlags, request op.Rollback) error {
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	if err := flags.parse(); err != nil {
		return err
	}
	request.ChangeOptions = flags.edit.ChangeOptions
	if err := validateRequest(request); err != nil {
		return err
	}
	if request.DryRun {
		return a.previewRollback(ctx, cluster, flags.output, request)
	}
	return a.runRequest(ctx, cluster, flags.output, request)
}

// previewRollback prints the diff ahead of the usual result. Unlike the diff command, it exits 0 if there is one.
func (a *app) previewRollback(ctx context.Context, cluster *kube.Cluster, output *outputFlag, request op.Rollback) error {
	run := a.newRun(output)
	plan, err := request.Diff(ctx, cluster, run.Show)
	if err != nil {
		run.Finish(nil, err)
		return err
	}
	run.FinishPreview(plan)
	if output.isJSON() {
		plan.Result = withEmptyLists(plan.Result)
		return a.out.JSON(plan)
	}
	return nil
}
