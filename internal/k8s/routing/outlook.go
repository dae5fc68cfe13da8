package routing

import (
	"context"

	"github.com/landfall-dev/landfall/manifest"
)

// Outlook is what a verdict on Services must know of the rest of a run. It reaches package rollout in the context,
// so that the public API need not have a place for it.
type Outlook struct {
	// MoreToWrite is set if a later phase writes objects, which may be the pods or the backends that are missing now.
	MoreToWrite bool
	// Leaving holds the Services, workloads and Pods that the run will prune after a good verdict.
	Leaving map[manifest.ID]bool
	// Unresolved holds the Services that the release's latest revision failed for.
	Unresolved map[manifest.ID]bool
	// Undoing is set for an automatic rollback. Endpoints that it takes away are those that the failed run had added.
	Undoing bool
	// Replacing is set for a new follower that takes the place of the run's own, and so sees all of the run.
	Replacing bool
}

type outlookKey struct{}

// WithOutlook returns a context for a verdict.
func WithOutlook(ctx context.Context, outlook Outlook) context.Context {
	return context.WithValue(ctx, outlookKey{}, outlook)
}

// OutlookFrom reports whether the context has an outlook.
func OutlookFrom(ctx context.Context) (Outlook, bool) {
	outlook, ok := ctx.Value(outlookKey{}).(Outlook)
	return outlook, ok
}
