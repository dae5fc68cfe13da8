// Package conflict repeats a read-modify-write that lost a race.
package conflict

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/base/delay"
)

// An object that changes faster than a round trip never stands still, so the tries must end.
const patience = time.Minute

// Retry calls write until it ends otherwise than in a conflict. Unlike client-go's, it honours a context.
func Retry(ctx context.Context, write func() error) error {
	began := time.Now()
	for tries := 0; ; tries++ {
		err := write()
		if !apierrors.IsConflict(err) || time.Since(began) > patience {
			return err
		}
		if !delay.For(ctx, rand.N(5*time.Millisecond<<min(tries, 6))) {
			return fmt.Errorf("%w; the last try ended with: %w", context.Cause(ctx), err)
		}
	}
}
