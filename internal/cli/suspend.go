package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

func newSuspend(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend RELEASE",
		Short: "Stop a sync from writing to a release",
		Long: "Stop a sync from writing to a release: it deploys no commit and repairs no drift until 'landfall resume'.\n" +
			"The command returns once no run of the sync can still write. A hook that has started is left to end.",
		Example: "  landfall suspend shop -n shop --reason \"incident 4711\"",
		Args:    cobra.ExactArgs(1),
	}
	output := addOutputFlag(cmd)
	reason := cmd.Flags().String("reason", "", "a `TEXT` that list and status show")
	cmd.Flags().Duration("timeout", rollout.DefaultTimeout, "how long to wait for a run that is under way")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.timeout <= 0 {
			return usageErrorf("--timeout must be more than 0")
		}
		return a.changeState(cmd.Context(), output, func(ctx context.Context, cluster *kube.Cluster) (syncer.Change, error) {
			ctx, cancel := context.WithTimeout(ctx, a.timeout)
			defer cancel()
			return syncer.Suspend(ctx, cluster, args[0], *reason, func(holder string) {
				a.err.Line("waiting for the run of " + holder + " to stop")
			})
		})
	}
	return cmd
}

func (a *app) changeState(ctx context.Context, output *outputFlag, act func(context.Context, *kube.Cluster) (syncer.Change, error)) error {
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	change, err := act(ctx, cluster)
	switch {
	case err != nil:
		return err
	case output.isJSON():
		return a.out.JSON(change)
	}
	a.out.Success(change.Message)
	return nil
}
