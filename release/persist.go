package release

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	// startupWindow is how long to wait for an operator or a webhook that this run may have started,
	// and outsideWindow for one that it cannot have.
	startupWindow = 90 * time.Second
	outsideWindow = 30 * time.Second
	// catchUpWindow is how long the server's caches and controllers may take to see an earlier write.
	catchUpWindow = 10 * time.Second
	// quietWindow is how long a wait goes unmentioned.
	quietWindow = time.Second
)

// errRolloutFailed ends a wait that may be for the very workload that has failed. It is shown only if that recovers.
var errRolloutFailed = errors.New("the writing stopped at a failure that has since passed; apply again")

// persist repeats a request, for a bounded time, while its failure is of a kind that passes by itself.
func (r *run) persist(ctx context.Context, it *item, request func() error) error {
	began, told := time.Now(), false
	// At the deadline the error that was being waited out says more than a bare timeout would.
	var waitedOut error
	cause := func(err error) error {
		if waitedOut != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return waitedOut
		}
		return err
	}
	for backOff := 25 * time.Millisecond; ; backOff = min(2*backOff, time.Second) {
		err := request()
		if err == nil {
			return nil
		}
		window, awaited := r.patienceFor(it, err)
		if time.Since(began) >= window {
			return cause(err)
		}
		waitedOut = err
		if r.failed == nil && time.Since(began) > quietWindow && r.rolloutHasFailed() {
			return errRolloutFailed
		}
		if !told && time.Since(began) > quietWindow {
			told = true
			r.info(it.id, "waiting up to %s for %s", window, awaited)
		}
		if !delay.For(ctx, backOff) {
			return cause(context.Cause(ctx))
		}
	}
}

func (r *run) rolloutHasFailed() bool {
	return r.wrote.Load() && slices.ContainsFunc(r.follower.Snapshot().Objects, func(object rollout.ObjectResult) bool { return object.Health == health.Failed })
}

func (r *run) patienceFor(it *item, err error) (window time.Duration, awaited string) {
	window = outsideWindow
	if r.wrote.Load() {
		window = startupWindow
	}
	message := err.Error()
	switch {
	case isUnserved(err) || isVersionUnserved(err):
		return window, "the cluster to serve " + it.gvk.Kind + " in " + it.gvk.GroupVersion().String()
	case isWebhookDown(err):
		return window, "a webhook: " + serverMessage(err)
	case apierrors.IsForbidden(err) && strings.Contains(message, "status unknown for quota"):
		return outsideWindow, "the quota to be counted"
	case apierrors.IsForbidden(err) && strings.Contains(message, `serviceaccount "default" not found`):
		return outsideWindow, "the namespace's default ServiceAccount"
	}
	for _, needed := range r.prerequisites(it, err) {
		if needed.stage < it.stage && time.Since(needed.writtenAt) < catchUpWindow {
			return catchUpWindow, needed.id.Short() + " to take effect"
		}
	}
	return 0, ""
}

func isWebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}
