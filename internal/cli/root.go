// Package cli is the command line: one file for each command, and every exit code. A command that changes the cluster
// fills a request of package op from its flags. Package terminal renders what the commands print.
package cli

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

// Main runs the command line and returns its exit code.
func Main() int {
	// client-go logs to standard error on its own, and its traces can hold Secrets.
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process without tidying up

	a := &app{in: os.Stdin, out: terminal.NewStream(os.Stdout), err: terminal.NewStream(os.Stderr)}
	root := newRoot(a)
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl landfall"}
	}
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(ctx, cmd, err)
}

// Commands returns the command tree, for generating the reference.
func Commands() *cobra.Command {
	return newRoot(&app{})
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "landfall",
		Short:         "Take a change into Kubernetes, and learn quickly whether it arrived",
		SilenceErrors: true,
		SilenceUsage:  true,
		// Cobra has checked the arguments and parsed the flags by now, but has not yet checked which flags go together.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return err
			}
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			a.started = true
			a.timeout, _ = cmd.Flags().GetDuration("timeout") // not every command has one
			a.quiet, _ = cmd.Flags().GetBool("quiet")
			return nil
		},
	}
	a.connection = genericclioptions.NewConfigFlags(true)
	a.connection.CacheDir = nil // discovery is never cached on disk
	a.connection.AddFlags(root.PersistentFlags())
	root.AddCommand(
		newApply(a),
		newDeploy(a),
		newDiff(a),
		newPromote(a),
		newList(a),
		newStatus(a),
		newHistory(a),
		newGet(a),
		newValidate(a),
		newRender(a),
		newSync(a),
		newTest(a),
		newWait(a),

		newWatch(a),
		newDeadLetters(a),
		newSet(a),
		newRestart(a),
		newScale(a),
		newPatch(a),
		newRollback(a),
		newSuspend(a),
		newResume(a),
		newDelete(a),
		newExec(a),
		newLogs(a),
		newDrain(a),
		newCordon(a),
		newUncordon(a),

		newAgent(a),
		newUI(a),
		newVersion(a),
	)
	return root
}
