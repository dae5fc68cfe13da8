package execute

import (
	"context"
	"fmt"

	"github.com/landfall-dev/landfall/internal/engine/helmrecord"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/prune"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// disown leaves the release's objects in the cluster, without its mark.
func (e *Executor) disown(ctx context.Context) error {
	kept, err := e.keepAll(ctx)
	if err != nil {
		return err
	}
	helmRecord, err := helmrecord.FindSetAside(ctx, e.Session)
	if err != nil {
		return err
	}
	// An adoption that has not ended well has set no record aside, and the objects are Helm's all the same.
	toHelm := len(helmRecord) > 0 || e.history.Latest.Origin.FromHelm
	err = session.Each(ctx, e.Session, kept, func(ctx context.Context, left *prune.Leftover) error {
		// Helm does not mark what a chart's crds/ folder has.
		return e.writer.Disown(ctx, left.ID, left.Lookup, toHelm && left.Keep != record.ChartCRD)
	})
	if err != nil || len(helmRecord) == 0 {
		return err
	}
	if err := helmRecord.Restore(ctx, e.Session); err != nil {
		return err
	}
	const format = "%s is Helm's again; its record is as Helm left it, so run 'helm upgrade' with today's chart and values"
	e.Infof(manifest.ID{}, format, e.Owner.Name)
	return nil
}

// keepAll drops every leftover from the record, and returns those that bear the release's mark.
func (e *Executor) keepAll(ctx context.Context) (kept []*prune.Leftover, _ error) {
	if _, err := e.pruner.LookUp(ctx); err != nil {
		return nil, err
	}
	for _, left := range e.pruner.Leftovers {
		if left.Refused {
			return nil, fmt.Errorf("%s: %s", left.ID.Short(), left.Message)
		}
		left.Untracked = true
		if live := left.Lookup.Live; live != nil && ownership.Marked(live) == e.Owner {
			left.Action = rollout.Kept
			left.Message = "it no longer belongs to the release"
			kept = append(kept, left)
		}
	}
	return kept, nil
}
