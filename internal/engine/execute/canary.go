package execute

import (
	"context"

	"github.com/landfall-dev/landfall/rollout"
)

func (e *Executor) startCanary(ctx context.Context) (err error) {
	// The pending revision tells status and the next run that this one began.
	if err := e.saveIntent(ctx); err != nil {
		return err
	}
	e.copies, err = e.plan.Canary.Start(ctx, e.Session)
	return err
}

// noteCanary takes the verdict of any gate. After a canary's that is good, the copies give way to the real rollout.
func (e *Executor) noteCanary(ctx context.Context, verdict *rollout.Result) {
	if verdict.Canary == nil {
		return
	}
	e.canary = verdict.Canary
	if verdict.Verdict == rollout.Healthy {
		e.Listen(func(event rollout.Event) { e.copies.MakeRoom(ctx, event) })
	}
}

// endedInCanary reports whether the run has a canary, and did not get past it.
func (e *Executor) endedInCanary() bool {
	return e.plan.Canary != nil && (e.canary == nil || e.canary.Steps[len(e.canary.Steps)-1].Verdict != rollout.Healthy)
}

// forgetRestarts keeps new restart markers out of the record if the run never got to change the configuration. The next run
// would carry them over, and restart the stable pods even if the bad change had been reverted.
func (e *Executor) forgetRestarts() {
	if !e.endedInCanary() {
		return
	}
	for _, t := range e.tasks.All {
		if t.WithoutRestart != nil {
			t.Manifest = t.WithoutRestart
		}
	}
}
