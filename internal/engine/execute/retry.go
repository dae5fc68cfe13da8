package execute

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// startupWindow is how long to wait for an operator or a webhook that this run may have started,
	// and outsideWindow for one that it cannot have started.
	startupWindow = 90 * time.Second
	outsideWindow = 30 * time.Second
	// catchUpWindow is how long the server's caches and controllers may take to see an earlier write.
	catchUpWindow = 10 * time.Second
	// quietWindow is how long a wait goes unmentioned.
	quietWindow = time.Second
)

// errRolloutFailed ends a retry because a workload has failed, and it may be the very one that the retry waits for.
// The user sees this error only if the workload then recovers.
var errRolloutFailed = errors.New("the writing stopped at a failure that has since passed; apply again")

// retry repeats a request, for a bounded time, while its error is of a kind that passes by itself.
func (e *Executor) retry(ctx context.Context, t *write.Task, request func() error) error {
	began := time.Now()
	backoff := delay.Backoff(25*time.Millisecond, time.Second)
	announced := false
	// At the deadline, the error that was being waited out says more than a bare timeout would.
	var waitedOut error
	mostTelling := func(err error) error {
		if waitedOut != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return waitedOut
		}
		return err
	}
	for {
		err := request()
		if err == nil {
			return nil
		}
		window, awaited := e.retryWindow(t, err)
		if time.Since(began) >= window {
			return mostTelling(err)
		}
		waitedOut = err
		// A hook is on record as started by now.
		if err := e.Yielded(); err != nil && t.Hook == nil {
			return err
		}
		if time.Since(began) > quietWindow {
			if !e.plan.BestEffort && e.rolloutHasFailed() {
				return errRolloutFailed
			}
			if !announced {
				announced = true
				e.Infof(t.ID, "waiting up to %s for %s", window, awaited)
			}
		}
		if !delay.For(ctx, backoff.Step()) {
			return mostTelling(context.Cause(ctx))
		}
	}
}

func (e *Executor) rolloutHasFailed() bool {
	hasFailed := func(object rollout.ObjectResult) bool { return object.Health == health.Failed }
	return e.WroteObjects() && slices.ContainsFunc(e.Follower.Snapshot().Objects, hasFailed)
}

// retryWindow returns how long an error may take to pass, and what that waits for. It returns 0 for an error that stays.
func (e *Executor) retryWindow(t *write.Task, err error) (window time.Duration, awaited string) {
	window = outsideWindow
	if e.WroteObjects() {
		window = startupWindow
	}
	message := err.Error()
	switch {
	case apierror.IsKindUnserved(err) || apierror.IsVersionUnserved(err):
		return window, "the cluster to serve " + t.GVK.Kind + " in " + t.GVK.GroupVersion().String()
	case apierror.IsWebhookDown(err):
		return window, "a webhook: " + apierror.Message(err)
	case apierrors.IsForbidden(err) && strings.Contains(message, "status unknown for quota"):
		return outsideWindow, "the quota to be counted"
	case apierrors.IsForbidden(err) && strings.Contains(message, `serviceaccount "default" not found`):
		return outsideWindow, "the namespace's default ServiceAccount"
	}
	for _, needed := range e.prerequisites(t, err) {
		if (needed.Phase < t.Phase || needed.Stage < t.Stage || t.Hook != nil) && time.Since(needed.WrittenAt) < catchUpWindow {
			return catchUpWindow, needed.ID.Short() + " to take effect"
		}
	}
	return 0, ""
}
