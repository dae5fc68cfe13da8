package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func newRollback(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback (RELEASE | KIND/NAME)",
		Short:   "Return a release or a workload to an earlier revision, and follow the rollout",
		Example: "  landfall rollback shop --dry-run\n  landfall rollback shop\n  landfall rollback deployment/web\n  landfall rollback statefulset/db --to 3",
		Args:    cobra.RangeArgs(1, 2),
	}
	flags := addEditFlags(cmd)
	revision := cmd.Flags().Int("to", 0, "the `revision` to return to; by default the previous one, and of a release the previous good one")
	var named release.Options
	addWriteFlags(cmd, &named)
	addHistoryFlag(cmd, &named)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && !strings.Contains(args[0], "/") {
			cluster, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			if named.Name = args[0]; flags.dryRun {
				return a.previewRollback(cmd.Context(), cluster, *revision, named, flags)
			}
			return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
				named.Policy, named.Progress, named.RollbackOnFailure = options.Policy, options.Progress, options.RollbackOnFailure
				return release.Rollback(cmd.Context(), cluster, *revision, named)
			})
		}
		for _, name := range []string{"recreate", "adopt", "delete-data", "concurrency", "history", "restart-on-config-change"} {
			if cmd.Flags().Changed(name) {
				return usageErrorf("--%s is for the rollback of a release, not of one workload", name)
			}
		}
		cluster, id, err := a.connectTo(cmd.Context(), args)
		if err != nil {
			return err
		}
		return a.runEdit(flags, func(options rollout.Options) (*rollout.Result, error) {
			return rollout.Undo(cmd.Context(), cluster, id, *revision, options)
		})
	}
	return cmd
}

// previewRollback prints the diff ahead of the usual result. Unlike the diff command, it exits 0 if there is one.
func (a *app) previewRollback(ctx context.Context, cluster *kube.Cluster, revision int, options release.Options, flags *editFlags) (err error) {
	if options.Policy, err = flags.checkedPolicy(); err != nil {
		return err
	}
	began, view := time.Now(), a.newProgress()
	options.Progress = view.show
	plan, err := release.DiffRollback(ctx, cluster, revision, options)
	if view.stop(); err != nil {
		return err
	}
	if plan.Result = withEmptyLists(plan.Result); flags.output.isJSON() {
		return a.out.json(plan)
	}
	printChanges(a.out, plan.Changes)
	printResult(a.out, &plan.Result, elapsed(began))
	return nil
}
