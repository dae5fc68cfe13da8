package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/source/remote"
	"github.com/landfall-dev/landfall/internal/source/sops"
)

func newSync(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync URL",
		Short: "Keep the cluster at what a Git repository or an OCI artifact says",
		Long: `Sync follows the landfall.yaml of a source until it is stopped. It runs the releases whose input
changed, each with its own verdict and rollback, holds an input that failed, and repairs drift.
A second copy of the same sync stands by, and takes over when the first ends.`,
		Example: `  landfall sync https://github.com/example/shop.git --env staging
  landfall sync git@github.com:example/fleet.git --path clusters/paris --listen :8080
  landfall sync oci://registry.example.com/shop/config:stable --once`,
		Args: cobra.ExactArgs(1),
	}
	options := syncer.Options{CreateNamespace: true}
	flags := cmd.Flags()
	flags.StringVar(&options.Ref, "ref", "", "the branch, tag or commit `REF` to follow; by default the environment's branch, or the source's")
	flags.StringVar(&options.Path, "path", "", "the `DIR` of landfall.yaml in the source")
	flags.StringVar(&options.Environment, "env", "", "the environment `ENV` of landfall.yaml to sync")
	flags.StringVar(&options.Name, "name", "", "the sync's `NAME`, by which it keeps its releases; by default made from URL, --path and --env")
	flags.DurationVar(&options.Interval, "interval", syncer.DefaultInterval, "the time between two polls of the source")
	flags.DurationVar(&options.Grace, "grace", syncer.DefaultGrace, "how long a hook that is running may take to end after SIGTERM")
	once := flags.Bool("once", false, "sync the current commit, repair drift, and exit with the worst code")
	servers := addSyncServerFlags(cmd)
	receivers := addNotifyFlag(cmd)
	output := addOutputFlag(cmd)
	for _, name := range []string{"interval", "listen", "metrics"} {
		cmd.MarkFlagsMutuallyExclusive("once", name)
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		options.URL = args[0]
		if err := a.completeSync(cmd, &options, receivers); err != nil {
			return err
		}
		if err := servers.open(ctx, &options); err != nil {
			return err
		}
		defer servers.close()
		cluster, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer cluster.Close()
		options.OnEvent = a.syncPrinter(output, *once)
		s, err := syncer.New(cluster, options)
		if err != nil {
			return err
		}
		// A reader that stops early must not end the process half way through a change.
		brokenPipe := make(chan os.Signal, 1)
		signal.Notify(brokenPipe, syscall.SIGPIPE)
		defer signal.Stop(brokenPipe)
		if *once {
			return a.syncOnce(ctx, s, output)
		}
		servers.serve(a.err, s.Wake)
		return s.Run(ctx)
	}
	return cmd
}

// completeSync checks the flags, and adds what the environment holds.
func (a *app) completeSync(cmd *cobra.Command, options *syncer.Options, flag *notifyFlag) error {
	for _, name := range []string{"ref", "env", "name"} {
		if given := cmd.Flags().Lookup(name); given.Changed && given.Value.String() == "" {
			return usageErrorf("--%s is empty", name)
		}
	}
	if options.Interval <= 0 || options.Grace <= 0 {
		return usageErrorf("--interval and --grace must be more than 0")
	}
	options.Auth = remote.AuthFromEnvironment()
	if err := options.Validate(); err != nil {
		return err
	}
	options.Keys = sops.KeysFromEnvironment()
	logins, err := chartLogins(os.Getenv(chartLoginsVariable))
	if err != nil {
		return err
	}
	options.Logins = logins
	if config, err := a.connection.ToRawKubeConfigLoader().RawConfig(); err == nil {
		options.Cluster = cmp.Or(*a.connection.Context, config.CurrentContext)
	}
	receivers, err := flag.receivers()
	if err != nil {
		return err
	}
	options.Notify, err = a.newNotifier(receivers, "")
	return err
}

func (a *app) syncOnce(ctx context.Context, s *syncer.Syncer, output *outputFlag) error {
	summary, err := s.Once(ctx)
	if summary.Report != nil {
		if err := notify.WriteJobSummary(*summary.Report); err != nil {
			a.err.Warning(err.Error())
		}
	}
	if summary.Releases == nil {
		return err
	}
	code := exitOK
	for i, release := range summary.Releases {
		code = max(code, syncExitCode(release))
		if release.Result != nil {
			summary.Releases[i].Result = new(withEmptyLists(*release.Result))
		}
	}
	if output.isJSON() {
		err = cmp.Or(err, a.out.JSON(summary))
	} else {
		err = cmp.Or(err, terminal.PrintSyncSummary(a.out, summary))
	}
	if err != nil {
		return codedError{err, max(code, exitCode(err))}
	}
	if code != exitOK {
		return exitStatus(code)
	}
	return nil
}

// syncExitCode is that of the release's run. Without one, a release that is not at its input, or has drifted, is a no.
func syncExitCode(release syncer.Outcome) int {
	isUnrepaired := func(drift syncstate.Drift) bool { return drift.IsOpen() && drift.Outcome != syncstate.Reported }
	code := runCode(release.Result, release.Err)
	if release.IsBehind || slices.ContainsFunc(release.Drift, isUnrepaired) {
		return max(code, exitNo)
	}
	return code
}

// syncPrinter prints events as lines for people, or of JSON. With --once, the JSON is one document at the end.
func (a *app) syncPrinter(output *outputFlag, once bool) func(syncer.Event) {
	switch {
	case !output.isJSON():
		return func(event syncer.Event) { terminal.PrintSyncEvent(a.out, event) }
	case once:
		return func(event syncer.Event) { terminal.PrintSyncEvent(a.err, event) }
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	return func(event syncer.Event) {
		if event.Result != nil {
			event.Result = new(withEmptyLists(*event.Result))
		}
		_ = encoder.Encode(event) // if the output fails, there is nowhere to report it
	}
}
