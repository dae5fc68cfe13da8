package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/source/commit"
	"github.com/landfall-dev/landfall/rollout"
)

// applyReport collects what people are told of an apply.
type applyReport struct {
	// notifier is nil if there is nobody to tell, and no job summary to write.
	notifier *notify.Notifier
	began    time.Time
	commit   string
	result   *rollout.Result
}

func (a *app) newApplyReport(flag *notifyFlag, isDryRun bool) (*applyReport, error) {
	report := &applyReport{began: time.Now()}
	receivers, err := flag.receivers()
	if err != nil || isDryRun || len(receivers) == 0 && os.Getenv("GITHUB_STEP_SUMMARY") == "" {
		return report, err
	}
	report.notifier, err = a.newNotifier(receivers, "")
	return report, err
}

// tellOfApply takes the error that the command is about to end with.
func (a *app) tellOfApply(cmd *cobra.Command, r *applyReport, request op.Apply, input *inputFlags, err error) {
	if r.notifier == nil {
		return
	}
	release := notify.Release{Name: request.Release, Result: r.result, Took: time.Since(r.began)}
	_, isVerdict := err.(exitStatus) //nolint:errorlint // It is never wrapped.
	if err != nil && !isVerdict {
		release.Error = op.Cause(nil, err)
	}
	loader := a.connection.ToRawKubeConfigLoader()
	namespace, _, _ := loader.Namespace()
	release.Namespace = cmp.Or(a.namespaceFlag(), namespace)
	report := notify.Report{Name: request.Release, Releases: []notify.Release{release}}
	report.Interrupted = release.Error != "" && (cmd.Context().Err() != nil || exitCode(err) == exitInterrupted)
	// An apply has no environment but its context, and that says nothing of an agent's cluster or of another server.
	elsewhere := cmd.Flags().Changed("agent") || *a.connection.APIServer != "" || *a.connection.ClusterName != ""
	if kubeconfig, err := loader.RawConfig(); err == nil && !elsewhere {
		report.Environment = cmp.Or(*a.connection.Context, kubeconfig.CurrentContext)
	}
	ctx := context.WithoutCancel(cmd.Context())
	id := cmp.Or(r.commit, request.Commit)
	if id == "" && !cmd.Flags().Changed("commit") {
		id = commit.Of(ctx, input.paths())
	}
	report.Commit = commit.Describe(ctx, input.paths(), id)
	a.tell(ctx, r.notifier, report)
}
