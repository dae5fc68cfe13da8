package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// limit returns the context for one request. The embedded server gets a long timeout, since a slow answer only means
// that it is busy. If that server fails it never answers, so the context is then cancelled at once.
func (j *Journal) limit(ctx context.Context) (context.Context, func()) {
	if j.embedded == nil {
		return context.WithTimeout(ctx, requestTimeout)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	failed := j.run().failed
	if failed.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(failed, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// retryRequest repeats a request until external servers answer it. A request to the embedded server is tried once,
// since that server stays down until Restart.
func (j *Journal) retryRequest(ctx context.Context, request func() error) error {
	backoff := delay.Backoff(50*time.Millisecond, time.Second)
	for {
		if err := j.Err(); err != nil {
			return err
		}
		run := j.run()
		err := request()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case run != nil && run.failed.Err() != nil:
			return j.embedded.downError(run)
		case j.embedded != nil || j.conn.IsClosed() || isFinal(err):
			return j.explain(err)
		}
		if !delay.For(ctx, backoff.Step()) {
			return fmt.Errorf("%w; the last try ended with: %v", context.Cause(ctx), err)
		}
	}
}

// finalCodes are the refusals of JetStream that no retry can overcome.
var finalCodes = []jetstream.ErrorCode{
	jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeJetStreamNotEnabledForAccount,
	10002, // the account is full
	10047, // the server is full
	10074, // replicas were asked of a single server
	10077, // the store has failed
}

func isFinal(err error) bool {
	var refusal *jetstream.APIError
	return errors.As(err, &refusal) && slices.Contains(finalCodes, refusal.ErrorCode) ||
		errors.Is(err, ErrTakenOver) || errors.Is(err, ErrDamaged)
}
