package agent

import (
	"context"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/journal"
)

// HasFeed reports whether anything is watched, and so whether the change log can fill.
func (a *Agent) HasFeed() bool { return len(a.options.Watches) > 0 }

// Changes returns up to limit changes from before a sequence, the newest first. Zero means the log's end.
// A caller sees a change if they may list its kind in its namespace.
func (a *Agent) Changes(ctx context.Context, caller *access.Caller, before journal.Sequence, filter journal.Filter, limit int) ([]journal.Event, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	events, err := a.journal.Recent(ctx, before, visibleTo(ctx, caller, filter, fail), limit)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return events, err
}

// ChangesEnd returns the sequence to follow from, in order to get only the changes to come.
func (a *Agent) ChangesEnd(ctx context.Context) (journal.Sequence, error) { return a.journal.End(ctx) }

// FollowChanges calls handle for each change after a sequence that the caller may see, until the context ends,
// handle fails or the caller's token lapses. Zero starts at the oldest change that the log still has.
func (a *Agent) FollowChanges(ctx context.Context, caller *access.Caller, after journal.Sequence, filter journal.Filter, handle func(journal.Event) error) error {
	ctx, cancel := caller.WhileValid(ctx)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	return a.journal.Follow(ctx, after, visibleTo(ctx, caller, filter, fail), handle)
}

// visibleTo narrows a filter. A right that cannot be checked ends the read, since skipping would leave a hole.
func visibleTo(ctx context.Context, caller *access.Caller, filter journal.Filter, fail context.CancelCauseFunc) journal.Filter {
	further := filter.Allow
	filter.Allow = func(event journal.Event) bool {
		if ctx.Err() != nil || further != nil && !further(event) {
			return false
		}
		allowed, err := caller.May(ctx, access.Right{Verb: "list", Group: event.Object.Group, Resource: event.Resource, Namespace: event.Object.Namespace})
		if err != nil {
			fail(err)
		}
		return allowed
	}
	return filter
}
