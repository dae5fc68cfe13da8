package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func newApply(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply (-f FILE | -k DIR)",
		Short: "Apply manifests and follow them to a verdict",
		Long: `Apply checks the manifests, dry-runs them on the server, writes them in stages, and follows the
rollout until it is healthy or its failure is plain. With --release it also remembers what it
applied, prunes what the manifests no longer have, and can roll back.`,
		Example: `  landfall apply -f k8s/
  landfall apply -f k8s/ --release shop --rollback-on-failure
  helm template shop ./chart | landfall apply -f - --release shop`,
		Args: cobra.NoArgs,
	}
	var options release.Options
	input, policy, output := addInputFlags(cmd), addPolicyFlags(cmd), addOutputFlag(cmd)
	addPlanFlags(cmd, &options)
	addDryRunFlag(cmd, &options.DryRun, "ask the server what would happen, and write nothing")
	flags := cmd.Flags()
	flags.BoolVar(&options.RollbackOnFailure, "rollback-on-failure", false, "restore the release's last good revision if the rollout fails")
	addHistoryFlag(cmd, &options)
	remote := addRemoteFlags(cmd)
	preflight := flags.Bool("preflight", true, "dry-run every changed object before writing any")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options.SkipPreflight = !*preflight
		if options.Policy, err = policy.policy(); err != nil {
			return err
		}
		if err := checkReleaseFlags(cmd, options, "rollback-on-failure", "delete-data", "history"); err != nil {
			return err
		}
		if remote.given() {
			return a.applyRemotely(cmd.Context(), remote, input, output, options)
		}
		cluster, objects, err := a.connectAndRead(cmd.Context(), input)
		if err != nil {
			return nothingApplied(err)
		}
		return a.runChange(output, func(progress func(rollout.Event)) (*rollout.Result, error) {
			options.Progress = progress
			result, err := release.Apply(cmd.Context(), cluster, objects, options)
			if result == nil {
				err = nothingApplied(err)
			}
			return result, err
		})
	}
	return cmd
}

// addPlanFlags adds the flags that change what an apply does to objects, which diff shares.
func addPlanFlags(cmd *cobra.Command, options *release.Options) {
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "release", "", "the `NAME` of the release that the objects make up")
	flags.BoolVar(&options.RevertEdits, "revert-edits", false, "also remove the fields that kubectl or Landfall's edit commands added")
	addWriteFlags(cmd, options)
}

func addHistoryFlag(cmd *cobra.Command, options *release.Options) {
	cmd.Flags().IntVar(&options.History, "history", 0, "how many revisions of the release to keep")
	// Left at zero, the release keeps as many as it was last told to, and this many if it never was.
	cmd.Flags().Lookup("history").DefValue = strconv.Itoa(release.DefaultHistory)
}

// addWriteFlags adds those of them that a rollback shares as well.
func addWriteFlags(cmd *cobra.Command, options *release.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&options.Recreate, "recreate", false, "delete and create again an object whose immutable field changed")
	flags.BoolVar(&options.RestartOnConfigChange, "restart-on-config-change", false, "roll the workloads whose ConfigMaps or Secrets change")
	flags.BoolVar(&options.Adopt, "adopt", false, "take objects over from another Landfall or Helm release")
	flags.BoolVar(&options.DeleteData, "delete-data", false, "also prune claims, volumes, Namespaces and CRDs")
	flags.IntVar(&options.Concurrency, "concurrency", release.DefaultConcurrency, "how many requests to have under way at once")
}

// checkReleaseFlags refuses the given flags without a release. An empty name is most likely an unset variable.
func checkReleaseFlags(cmd *cobra.Command, options release.Options, needRelease ...string) error {
	if options.Name != "" {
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

func nothingApplied(err error) error {
	var faults manifest.Errors
	if errors.As(err, &faults) {
		return fmt.Errorf("%w\nnothing was applied", err)
	}
	return err
}
