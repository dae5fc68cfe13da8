package cli

import (
	"cmp"
	"context"
	"time"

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
	view := terminal.NewProgress(a.err)
	began := time.Now()
	reported := false
	result, err := change(func(event rollout.Event) {
		// The failure is printed before the rollback begins, so that the user has it even if the rollback is interrupted.
		if event.Type == rollout.EventRollback && event.Result != nil {
			view.Stop()
			if output.isJSON() {
				terminal.PrintResult(a.err, event.Result, terminal.Elapsed(began))
			} else {
				terminal.PrintResult(a.out, event.Result, terminal.Elapsed(began))
			}
			view = terminal.NewProgress(a.err)
			began = time.Now()
			reported = true
		}
		view.Show(event)
	})
	view.Stop()

	switch {
	case result == nil:
	case output.isJSON():
		err = cmp.Or(err, a.out.JSON(withEmptyLists(*result)))
	case err != nil && !reported && result.Verdict == rollout.Unknown:
		terminal.PrintActions(a.out, result.Objects)
	default:
		if !reported {
			terminal.PrintResult(a.out, result, terminal.Elapsed(began))
		}
		if result.Rollback != nil {
			terminal.PrintRollback(a.out, result, terminal.Elapsed(began))
		}
	}
	if err != nil {
		return err
	}
	return verdictStatus(result.Verdict)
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
