package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

func newApply(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply (-f FILE | -k DIR | --chart CHART)",
		Short: "Apply manifests or a Helm chart, and follow them to a verdict",
		Long: `Apply checks the manifests, dry-runs them on the server, writes them in stages, and follows the
rollout until it is healthy or its failure is plain. With --release it also remembers what it
applied, prunes what the manifests no longer have, and can roll back. With --chart it renders a
Helm chart first, and -f names a values file.`,
		Example: `  landfall apply -f k8s/
  landfall apply -f k8s/ --release shop --rollback-on-failure
  landfall apply -f k8s/ --release shop --canary 10,50 --checks checks.yaml --bake 2m
  landfall apply --chart ./chart --release shop -f prod.yaml --set image.tag=v2
  landfall apply --chart oci://registry.example.com/charts/shop --version ^1.2 --release shop`,
		Args: cobra.NoArgs,
	}
	var request op.Apply
	input := addChartInputFlags(cmd)
	follow := addFollowFlags(cmd, &request.ChangeOptions).withChecks(cmd)
	addCanaryFlag(cmd, &request.FollowOptions)
	output := addOutputFlag(cmd)
	remote := addRemoteFlags(cmd)
	receivers := addNotifyFlag(cmd)
	addReleaseNameFlag(cmd, &request.Release)
	addDryRunFlag(cmd, &request.DryRun, "ask the server what would happen, and write nothing")
	cmd.Flags().BoolVar(&request.RollbackOnFailure, "rollback-on-failure", false,
		"restore the release's last good revision if the rollout fails")
	cmd.Flags().AddFlagSet(request.ReleaseFlags("apply"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		if err := follow.parse(); err != nil {
			return err
		}
		// Validate cannot tell "--history 0" from no flag at all, so that flag is checked here as well.
		err = cmp.Or(
			checkReleaseFlag(cmd, request.Release, "rollback-on-failure"),
			input.checkChartRelease(request.Release),
			validateRequest(request),
			checkReleaseFlag(cmd, request.Release, "history"),
			input.checkChartFlags(cmd, request.ReleaseOptions),
		)
		if err != nil {
			return err
		}
		report, err := a.newApplyReport(receivers, request.DryRun)
		if err != nil {
			return err
		}
		defer func() { a.tellOfApply(cmd, report, request, input, err) }()
		awaitCommit := findCommit(cmd, request, input)
		if remote.given() {
			request.Commit = awaitCommit()
			return a.applyRemotely(ctx, remote, input, output, request, report)
		}
		cluster, loaded, err := a.connectAndLoad(ctx, input)
		if err != nil {
			return nothingApplied(err)
		}
		// The command keeps its own request until it exits. A copy lets the decoded objects leave memory early in the run.
		request := request
		request.Commit = awaitCommit()
		request.Input = loaded
		report.commit = request.Commit
		return a.runChange(output, func(progress op.Progress) (*rollout.Result, error) {
			result, err := request.Run(ctx, cluster, progress)
			report.result = result
			if result == nil {
				err = nothingApplied(err)
			}
			return result, err
		})
	}
	return cmd
}

func addReleaseNameFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "release", "", "the `NAME` of the release that the objects make up")
}

// checkReleaseFlag refuses an empty --release, which is most likely an unset variable. Without --release, it refuses
// the flags in needRelease.
func checkReleaseFlag(cmd *cobra.Command, release string, needRelease ...string) error {
	if release != "" {
		return nil
	}
	if cmd.Flags().Changed("release") {
		return usageErrorf("--release is empty")
	}
	for _, name := range needRelease {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() != "false" {
			return usageErrorf("--%s needs --release NAME", name)
		}
	}
	return nil
}

// nothingApplied tells the user that an error in the input has left the cluster as it was.
func nothingApplied(err error) error {
	if _, isInputError := errors.AsType[manifest.Errors](err); isInputError {
		return fmt.Errorf("%w\nnothing was applied", err)
	}
	return err
}
