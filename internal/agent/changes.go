package agent

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

const (
	changesPage = 500
	// A caller without cluster-wide rights needs an access review for each kind and namespace in the log.
	parallelReviews = 16
)

// HasFeed reports whether anything is watched, and so whether the change log can fill.
func (a *Agent) HasFeed() bool { return len(a.options.Watches) > 0 }

// Watches returns what the feed is set up to watch.
func (a *Agent) Watches() []feed.Options {
	watches := make([]feed.Options, len(a.options.Watches))
	for i, watch := range a.options.Watches {
		watches[i] = watch.Options
	}
	return watches
}

// Changes returns up to limit changes from before a sequence, the newest first. Zero means the log's end.
// A caller sees a change if they may list its kind in its namespace.
func (a *Agent) Changes(
	ctx context.Context, caller *access.Caller, before journal.Sequence, filter journal.Filter, limit int,
) ([]journal.Event, error) {
	var found []journal.Event
	visible := map[access.Right]*bool{}
	for size := max(limit, 1); ; size = changesPage {
		page, err := a.journal.Recent(ctx, before, filter, size)
		if err != nil {
			return nil, err
		}
		reviews, reviewing := errgroup.WithContext(ctx)
		reviews.SetLimit(parallelReviews)
		for _, event := range page {
			if right := rightToSee(event); visible[right] == nil {
				allowed := new(bool)
				visible[right] = allowed
				reviews.Go(func() (err error) {
					*allowed, err = maySee(reviewing, caller, right)
					return err
				})
			}
		}
		if err := reviews.Wait(); err != nil {
			return nil, err
		}
		for _, event := range page {
			before = event.Sequence
			if *visible[rightToSee(event)] && len(found) < limit {
				found = append(found, event)
			}
		}
		if len(page) < size || len(found) >= limit {
			return found, nil
		}
	}
}

// ChangesEnd returns the sequence to follow from, in order to get only the changes to come.
func (a *Agent) ChangesEnd(ctx context.Context) (journal.Sequence, error) { return a.journal.End(ctx) }

// eachChange calls handle for each change after a sequence that the caller may see, until the context ends,
// a handler fails or the caller's token lapses. Zero starts at the oldest change that the log still has. Where the
// log may lack changes it calls atGap, and goes on.
func (a *Agent) eachChange(ctx context.Context, caller *access.Caller, after journal.Sequence, filter journal.Filter,
	handle func(journal.Event) error, atGap func(*journal.GapError) error,
) error {
	ctx, cancel := caller.WhileValid(ctx)
	defer cancel()
	show := func(event journal.Event) error {
		// A right that cannot be checked ends the stream, since skipping would leave a hole.
		if allowed, err := maySee(ctx, caller, rightToSee(event)); err != nil || !allowed {
			return err
		}
		return handle(event)
	}
	for {
		err := a.journal.Follow(ctx, after, filter, show)
		gap, isGap := errors.AsType[*journal.GapError](err)
		if !isGap {
			return err
		}
		if err := atGap(gap); err != nil {
			return err
		}
		after = gap.Resume
	}
}

func rightToSee(event journal.Event) access.Right {
	return access.Right{Verb: "list", Group: event.Object.Group, Resource: event.Resource, Namespace: event.Object.Namespace}
}

// maySee asks about all namespaces first, since one answer then serves for all.
func maySee(ctx context.Context, caller *access.Caller, right access.Right) (bool, error) {
	everywhere := right
	everywhere.Namespace = ""
	if allowed, err := caller.May(ctx, everywhere); err != nil || allowed {
		return allowed, err
	}
	return caller.May(ctx, right)
}
