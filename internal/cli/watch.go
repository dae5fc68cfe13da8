package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/config"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newWatch(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch (KIND[,KIND] | -f CONFIG)",
		Short: "Turn changes in the cluster into events, and lose none",
		Example: `  landfall watch deploy,pods -n shop
  landfall watch secrets -A --on update,delete --after-start -o json
  landfall watch pods -A --state ./state --sink https://example.com/hook
  landfall watch -f eventsource.yaml`,
	}
	flags := addWatchFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.schema {
			_, err := a.out.Write(config.Schema)
			return err
		}
		plan, err := flags.plan(a, cmd, args)
		if err != nil {
			return err
		}
		defer plan.Close()
		if err := a.watch(cmd.Context(), flags, plan); err != nil {
			if cmd.Context().Err() != nil && !errors.Is(err, context.Cause(cmd.Context())) {
				a.err.Lines("error: " + err.Error()) // "interrupted" alone would hide a failure to save the state
			}
			return err
		}
		return exitStatus(exitInterrupted)
	}
	return cmd
}

func (a *app) watch(ctx context.Context, flags *watchFlags, plan *config.Config) error {
	// Most of the heap is the last state of each watched object, as bytes without pointers. So frequent garbage
	// collection is cheap, and it saves a third of the memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	options := pipeline.Options{Watches: plan.Watches, Targets: plan.Targets, Backlog: plan.Backlog, Log: terminal.NewLogger(a.err)}
	if flags.file == "" {
		options.Watches = flags.watches(ctx, cluster)
	}
	if flags.state != "" {
		options.Journal, err = journal.Open(ctx, journal.Options{Dir: flags.state, Backlog: plan.Backlog, Log: options.Log})
		if err != nil {
			return adviseOnFullDisk(err)
		}
		defer options.Journal.Close()
		options.SecretKey = userSecretKey()
	}
	if flags.metrics != "" {
		var stop func()
		options.Metrics, stop, err = a.serveFeedMetrics(ctx, flags.metrics)
		if err != nil {
			return err
		}
		defer stop()
	}
	return adviseOnFullDisk(pipeline.Run(ctx, cluster, options))
}

// adviseOnFullDisk adds the next step to an error that ends a command. An agent that is already running needs none,
// because it resumes by itself once there is space.
func adviseOnFullDisk(err error) error {
	if errors.Is(err, journal.ErrDiskFull) {
		return fmt.Errorf("%w; free some space and start again, and the feed goes on where it was", err)
	}
	return err
}
