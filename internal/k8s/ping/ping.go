// Package ping tells an API server that is slow from one that is lost.
package ping

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// Limit is how long a living server may take to answer. A dead connection shows sooner, because the transport
	// closes one that leaves its HTTP/2 pings unanswered.
	Limit = 30 * time.Second
	// A proxy can lose a single request, so a second one follows if the first has had no answer for this long.
	secondAfter = 5 * time.Second
	// A request that fails is repeated for this long, since a new connection may work.
	retryFor = 2 * time.Second
)

// Server returns nil if the API server answers, however slowly and even with a refusal.
// Otherwise the error is [kube.ErrUnreachable].
func Server(ctx context.Context, cluster *kube.Cluster) error {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, Limit)
	defer cancel()
	outcomes := make(chan bool, 2)
	asking.Go(func() { outcomes <- answers(ctx, cluster, "/version") })
	asking.Go(func() { outcomes <- delay.For(ctx, secondAfter) && answers(ctx, cluster, "/api") })
	if <-outcomes {
		return nil
	}
	return fmt.Errorf("%w: no answer from %s", kube.ErrUnreachable, cluster.Config().Host)
}

// answers does not count a 5xx, which is what a gateway says when the server behind it is gone.
func answers(ctx context.Context, cluster *kube.Cluster, path string) bool {
	var firstFailure time.Time
	for {
		err := cluster.REST().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error()
		var answer apierrors.APIStatus
		if err == nil || errors.As(err, &answer) && answer.Status().Code < http.StatusInternalServerError {
			return true
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if time.Since(firstFailure) > retryFor || !delay.For(ctx, retryFor/8) {
			return false
		}
	}
}

// PastDeadline returns a context for the requests that follow a timeout. It outlives the deadline of ctx,
// and still ends if ctx is cancelled.
func PastDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	overtime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return overtime, func() { stop(); cancel() }
}
