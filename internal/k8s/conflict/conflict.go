// Package conflict repeats a read-modify-write that lost a race.
package conflict

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// retryLimit ends the tries on an object that changes faster than a round trip, for which every write conflicts.
const retryLimit = time.Minute

// Retry calls write again for as long as it returns a conflict. Unlike client-go's RetryOnConflict, it honours a context.
func Retry(ctx context.Context, write func() error) error {
	began := time.Now()
	backoff := delay.Backoff(2*time.Millisecond, 320*time.Millisecond)
	for {
		err := write()
		if !apierrors.IsConflict(err) || time.Since(began) > retryLimit {
			return err
		}
		if !delay.For(ctx, backoff.Step()) {
			return fmt.Errorf("%w; the last try ended with: %w", context.Cause(ctx), err)
		}
	}
}
