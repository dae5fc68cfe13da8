package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
)

func newTest(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test RELEASE",
		Short:   "Run a release's test hooks, and follow them to a verdict",
		Long:    "Test runs the test hooks of the release's latest revision one at a time, and stops at the first that fails.",
		Example: "  landfall test shop\n  landfall test shop --timeout 2m -o json",
		Args:    cobra.ExactArgs(1),
	}
	var request op.Test
	follow := addFollowFlags(cmd, &request.ChangeOptions)
	output := addOutputFlag(cmd)
	_ = cmd.Flags().MarkHidden("wait")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Release = args[0]
		if request.Release == "" {
			return usageErrorf("the release's name is empty")
		}
		if err := follow.parse(); err != nil {
			return err
		}
		if err := validateRequest(request); err != nil {
			return err
		}
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		return a.runRequest(cmd.Context(), cluster, output, request)
	}
	return cmd
}
