// Package throttling lets a caller say that its requests must never give up on a 429.
//
// Package kube obeys a 429 until the context's deadline, and for a short while only if there is none. That is wrong
// for a watch that has no deadline because its owner ends it. The mark travels in the context so that kube's API need not grow.
package throttling

import "context"

type key struct{}

// WaitOut returns a context whose requests obey a 429 for as long as the context lasts.
func WaitOut(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// IsWaitedOut reports whether requests obey a 429 for as long as the context lasts: it has a deadline, or comes from [WaitOut].
func IsWaitedOut(ctx context.Context) bool {
	_, hasDeadline := ctx.Deadline()
	return hasDeadline || ctx.Value(key{}) != nil
}
