package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/promote"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

// listContexts shows the releases of several contexts side by side. One that cannot be read hides none of the others.
func (a *app) listContexts(ctx context.Context, names []string, everywhere bool, output *outputFlag) error {
	if len(names) == 0 || slices.Contains(names, "") {
		return usageErrorf("--contexts has an empty name; want a list such as staging,paris")
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return usageErrorf("--contexts names %q twice", name)
		}
	}
	if err := a.checkContexts(names...); err != nil {
		return err
	}
	listings := make([]terminal.ContextListing, len(names))
	var running sync.WaitGroup
	for i, name := range names {
		running.Go(func() {
			listings[i] = terminal.ContextListing{Context: name, Listing: graph.Listing{Releases: []graph.Summary{}}}
			if err := a.readContext(ctx, &listings[i], everywhere); err != nil {
				listings[i].Error = err.Error()
			}
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var err error
	if output.isJSON() {
		err = a.out.JSON(map[string][]terminal.ContextListing{"contexts": listings})
	} else {
		err = terminal.PrintContexts(a.out, a.err, listings, everywhere, output.format == "wide")
	}
	if err == nil && slices.ContainsFunc(listings, func(l terminal.ContextListing) bool { return l.Error != "" }) {
		return exitStatus(exitCouldNotAsk)
	}
	return err
}

func (a *app) readContext(ctx context.Context, into *terminal.ContextListing, everywhere bool) error {
	// Without a limit, a cluster that hangs would hide the others for minutes.
	limit := cmp.Or(a.timeout, promote.DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	cluster, err := a.connectTo(ctx, into.Context)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if !everywhere {
		into.Namespace = cluster.Namespace()
	}
	listing, err := graph.List(ctx, cluster, into.Namespace)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	into.Listing, into.Now = *listing, cluster.Now()
	return nil
}
