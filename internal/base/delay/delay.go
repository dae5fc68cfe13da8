// Package delay waits for a time or a context, whichever ends first, and makes the back-off of every retry loop.
package delay

import (
	"context"
	"time"
)

// For reports whether the time passed before the context ended.
func For(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
