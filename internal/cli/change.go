package cli

import (
	"context"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/op"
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
	view, began, reported := a.newProgress(), time.Now(), false
	result, err := change(func(event rollout.Event) {
		// The evidence comes first, so that it is there even if the rollback is cut short.
		if event.Type == rollout.EventRollback && event.Result != nil {
			view.stop()
			if output.isJSON() {
				printResult(a.err, event.Result, elapsed(began))
			} else {
				printResult(a.out, event.Result, elapsed(began))
			}
			view, began, reported = a.newProgress(), time.Now(), true
		}
		view.show(event)
	})
	view.stop()

	switch {
	case result == nil:
	case output.isJSON():
		if printErr := a.out.json(withEmptyLists(*result)); err == nil {
			err = printErr
		}
	case err != nil && !reported && result.Verdict == rollout.Unknown:
		printActions(a.out, result.Objects)
	default:
		if !reported {
			printResult(a.out, result, elapsed(began))
		}
		if result.Rollback != nil {
			printRollback(a.out, result, elapsed(began))
		}
	}
	if err != nil {
		return err
	}
	return verdictStatus(result.Verdict)
}

// Scripts iterate over these lists, so they are never null.
func withEmptyLists(result rollout.Result) rollout.Result {
	if result.Objects == nil {
		result.Objects = []rollout.ObjectResult{}
	}
	if result.Problems == nil {
		result.Problems = []health.Problem{}
	}
	return result
}
