package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// runRequest is runChange for a request that runs in this process.
func (a *app) runRequest(ctx context.Context, cluster *kube.Cluster, output *outputFlag, request op.Change) error {
	return a.runChange(output, func(progress op.Progress) (*rollout.Result, error) {
		return request.Run(ctx, cluster, progress)
	})
}

// runChange runs a library call that ends in a verdict: it shows the progress, prints the result,
// and returns the error that gives the right exit code.
func (a *app) runChange(output *outputFlag, change func(op.Progress) (*rollout.Result, error)) error {
	// A reader that stops early, such as "grep -q", must not end the process half way through a change.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	run := a.newRun(output)
	result, err := change(run.Show)
	run.Finish(result, err)
	signal.Stop(brokenPipe)
	if result != nil && output.isJSON() {
		err = cmp.Or(err, a.out.JSON(withEmptyLists(*result)))
	}
	if err != nil {
		return err
	}
	return verdictStatus(result.Verdict)
}

func (a *app) newRun(output *outputFlag) *terminal.Run {
	// A pipeline that goes through an agent need have no kubeconfig.
	namespace, _, _ := a.connection.ToRawKubeConfigLoader().Namespace()
	return terminal.NewRun(terminal.RunOptions{
		Out: a.out, Err: a.err, JSON: output.isJSON(), Quiet: a.quiet, Namespace: cmp.Or(a.namespaceFlag(), namespace),
	})
}

// withEmptyLists replaces nil lists by empty ones. Scripts iterate over them, so the JSON must not have null there.
func withEmptyLists(result rollout.Result) rollout.Result {
	if result.Objects == nil {
		result.Objects = []rollout.ObjectResult{}
	}
	if result.Problems == nil {
		result.Problems = []health.Problem{}
	}
	return result
}
