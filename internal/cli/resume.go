package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/kube"
)

func newResume(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RELEASE",
		Short: "Let a sync go on with a release that is suspended, held or waiting to prune",
		Long: "Let a sync go on with a release. That lifts a suspension, tries a held commit again, and allows a large prune.\n" +
			"The sync then returns the release to its source, and so undoes what was changed by hand.",
		Example: "  landfall resume shop -n shop\n  landfall resume shop --forget-sync",
		Args:    cobra.ExactArgs(1),
	}
	output := addOutputFlag(cmd)
	forget := cmd.Flags().Bool("forget-sync", false, "remove all that the sync has stored about the release, if that sync is gone for good")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.changeState(cmd.Context(), output, func(ctx context.Context, cluster *kube.Cluster) (syncer.Change, error) {
			if *forget {
				return syncer.Forget(ctx, cluster, args[0])
			}
			return syncer.Resume(ctx, cluster, args[0], "")
		})
	}
	return cmd
}
