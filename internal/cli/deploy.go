package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/source/commit"
	"github.com/landfall-dev/landfall/manifest"
)

// deployFlags are those that only deploy has.
type deployFlags struct {
	dryRun, force   bool
	message, commit string
	hasCommit       bool
	notify          *notifyFlag
	output          *outputFlag
}

func newDeploy(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy [ENV]",
		Short: "Deploy the releases of a landfall.yaml, on each cluster of an environment",
		Long: `Deploy applies the releases of a landfall.yaml in parallel along their needs, on each of the environment's
contexts in turn. Each has its own verdict and rollback. A failure stops what needs that release, and the
later clusters. The exit code is the highest that a release had.`,
		Example: "  landfall deploy\n  landfall deploy staging --only web\n  landfall deploy production --dry-run",
		Args:    cobra.MaximumNArgs(1),
	}
	chosen := addProjectFlags(cmd, "f")
	flags := deployFlags{notify: addNotifyFlag(cmd), output: addOutputFlag(cmd)}
	addDryRunFlag(cmd, &flags.dryRun, "ask the servers what would happen, and write nothing")
	cmd.Flags().BoolVar(&flags.force, "force", false, "deploy although the commit has not proved itself in the environment before")
	cmd.Flags().StringVar(&flags.message, "message", "", "a `TEXT` to keep with each new revision")
	cmd.Flags().StringVar(&flags.commit, "commit", "", "the commit `ID` that is deployed; by default the checkout's, or else the CI's")
	cmd.Flags().Var(&chosen.timeout, "timeout", "give up on a release, or on a cluster of the gate, after this long, whatever the file says")
	cmd.Flags().BoolP("quiet", "q", false, "print only warnings, failures and the last line")
	cmd.ValidArgsFunction = chosen.completeEnvironment

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] == "" {
			return usageErrorf("the name of the environment is empty")
		} else if len(args) > 0 {
			chosen.environment = args[0]
		}
		flags.hasCommit = cmd.Flags().Changed("commit")
		return a.deploy(cmd.Context(), chosen, flags)
	}
	return cmd
}

func (a *app) deploy(ctx context.Context, chosen *projectFlags, flags deployFlags) error {
	began := time.Now()
	receivers, err := flags.notify.receivers()
	if err != nil {
		return err
	}
	// Until the file has been read, only the flags' receivers can be told what is wrong with it.
	d, err := a.openProject(chosen)
	if _, isInFile := errors.AsType[manifest.Errors](err); err != nil && !isInFile {
		return err // A slip on the command line is news to nobody else.
	}
	paths := []string{chosen.file}
	if d.project != nil {
		receivers, paths = append(receivers, d.project.Notify...), deploy.Paths(d.project)
	}
	found := make(chan string, 1)
	go func() {
		if !flags.hasCommit {
			flags.commit = commit.Of(ctx, paths)
		}
		found <- flags.commit
	}()
	if err == nil {
		err = a.loadPlan(ctx, d.plan)
	}
	summary := terminal.Deployment{Environment: cmp.Or(d.environment.Name, chosen.environment), Commit: <-found, DryRun: flags.dryRun}
	if err == nil {
		err = a.runDeployment(ctx, d, flags, &summary)
	}
	if err == nil {
		summary.Took = time.Since(began)
		err = a.printDeployment(ctx, summary, flags.output)
	} else if ctx.Err() == nil {
		summary.Problem = err.Error()
	}
	if !flags.dryRun {
		a.tellOfDeployment(ctx, receivers, paths, summary)
	}
	return nothingApplied(err)
}

// runDeployment passes the gate and runs the releases. It returns an error only if it has no outcomes.
func (a *app) runDeployment(ctx context.Context, d deployment, flags deployFlags, summary *terminal.Deployment) error {
	options := d.options
	options.Message, options.Commit = flags.message, summary.Commit
	if flags.dryRun {
		options.Mode = deploy.DryRun
	}
	err := promote.Check(ctx, a.connectToEarlier, d.project, d.environment.Name, summary.Commit, a.timeout)
	refusal, isRefused := errors.AsType[*promote.Refusal](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !isRefused && err != nil:
		return err
	case isRefused && flags.force:
		options.Forced, summary.Forced = refusal.Error(), refusal.Error()
		a.err.Warning("--force lifts the gate: " + refusal.Error())
	case isRefused:
		summary.Problem = refusal.Error()
		// A dry run goes on, since what would change is worth knowing while a commit soaks.
		if !flags.dryRun {
			summary.Outcomes = d.plan.Skip(refusal.Headline())
			return nil
		}
	}
	// A reader that stops early, such as "grep -q", must not end the process half way through a change.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options.Start = terminal.NewDeployView(terminal.DeployOptions{
		Out: a.out, Err: a.err, JSON: flags.output.isJSON(), Quiet: a.quiet, Environment: d.environment,
	}).Start
	summary.Outcomes = d.plan.Run(ctx, options)
	return nil
}

// printDeployment returns the error that gives the exit code.
func (a *app) printDeployment(ctx context.Context, summary terminal.Deployment, output *outputFlag) error {
	code := deploymentCode(ctx, summary)
	var err error
	if output.isJSON() {
		err = a.out.JSON(newDeployDocument(summary, code))
	} else if summary.Problem == "" || summary.DryRun {
		err = terminal.PrintDeployment(a.out, summary, a.quiet)
	}
	if summary.Problem != "" {
		a.err.Lines("error: " + summary.Problem + "\nnothing was applied; to deploy it anyway, add --force")
	}
	return statusOr(ctx, code, err)
}

// statusOr returns the error for an exit code. If that is 0, it returns the error of printing.
func statusOr(ctx context.Context, code int, printing error) error {
	switch code {
	case exitOK:
		return printing
	case exitInterrupted:
		return ctx.Err()
	}
	return exitStatus(code)
}

func (a *app) tellOfDeployment(ctx context.Context, receivers []notify.Receiver, paths []string, summary terminal.Deployment) {
	if len(receivers) == 0 && os.Getenv("GITHUB_STEP_SUMMARY") == "" {
		return
	}
	notifier, err := a.newNotifier(receivers, filepath.Dir(paths[0]))
	if err != nil {
		a.err.Warning(err.Error())
	}
	report := notify.Report{
		Environment: summary.Environment, Problem: summary.Problem, Interrupted: wasInterrupted(ctx, summary),
		Commit: commit.Describe(context.WithoutCancel(ctx), paths[:1], summary.Commit),
	}
	for _, o := range summary.Outcomes {
		told := notify.Release{Name: o.Release, Namespace: o.Namespace, Cluster: o.Context, Result: o.Result, Skipped: o.Skipped, Took: o.Took}
		if o.Err != nil {
			told.Error = o.Err.Error()
		}
		if summary.Problem == "" {
			report.Releases = append(report.Releases, told)
		}
	}
	a.tell(ctx, notifier, report)
}
