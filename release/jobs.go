package release

import (
	"bytes"
	"context"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// learnJobEnds looks at the recorded Jobs that are gone or are about to be replaced, and whose ends are not known.
func (r *run) learnJobEnds(ctx context.Context, items []*item) error {
	unknown := slices.DeleteFunc(slices.Clone(items), func(it *item) bool {
		last := r.ledger.entry(it.id)
		return !it.is(jobKind) || last == nil || last.Job != "" ||
			it.live != nil && it.live.DeletionTimestamp == nil && bytes.Equal(last.Manifest, it.entry.Manifest)
	})
	return each(ctx, r, unknown, func(ctx context.Context, it *item) error {
		if it.live != nil {
			if err := r.refresh(ctx, it); err != nil {
				return err
			}
		}
		return r.learnJobEnd(ctx, r.ledger.entry(it.id), it.live)
	})
}

// recordStartedJobs stores at once that Jobs with a TTL were created. If the run is killed, they may be gone before
// the next one looks, and it must be able to tell that from Jobs that never ran.
func (r *run) recordStartedJobs(ctx context.Context, written []*item) error {
	if r.ledger == nil || !slices.ContainsFunc(written, func(it *item) bool { return it.entry.Running && hasTTL(it.entry.Manifest) }) {
		return nil
	}
	return r.save(ctx, record.Pending)
}

// settleIfJobEnded settles a Job that has had its run, whatever has become of the live object since.
func (r *run) settleIfJobEnded(it *item) bool {
	if !it.is(jobKind) || r.ledger == nil {
		return false
	}
	last, gone := r.ledger.entry(it.id), it.live == nil || it.live.DeletionTimestamp != nil
	ran, good := last, r.ledger.latest != nil && r.ledger.latest.Status.Good()
	if r.undo != nil {
		ran, good = r.undo.entries[it.id], r.undo.target.Status.Good()
	} else if earlier := r.ledger.lastGoodEntries[it.id]; earlier != nil && gone && (last == nil || !bytes.Equal(last.Manifest, it.entry.Manifest)) {
		ran, good = earlier, true // the input may have been reverted after a failure
	}
	if ran == nil || !bytes.Equal(ran.Manifest, it.entry.Manifest) {
		ran = &record.Entry{Since: r.ledger.nextNumber()}
	}
	end := ran.Job
	if end == "" && good && ran.UID != "" && (gone || it.live.UID != ran.UID) {
		// It was not followed. Running a migration twice is worse than not knowing how it ended.
		if r.undo != nil || gone && hasTTL(it.entry.Manifest) && !r.ledger.ended.hasFailed(&it.entry) {
			end = record.JobUnseen
		}
	}
	if end == "" && gone {
		if end = r.ledger.ended.endOf(&it.entry); end == record.JobUnseen {
			r.warn(it.id, "its TTL removed it before any run saw how it ended, and it is not run again; to run it, change it or its name")
		}
	}
	if end == "" {
		return false
	}
	it.entry.Job, it.entry.UID = end, ran.UID
	it.inherit(ran)
	it.inherit(last)
	if r.undo == nil && it.live != nil && ownership.Of(it.live) == r.owner {
		it.entry.UID = it.live.UID
	}
	it.step, it.action = settled, rollout.Unchanged
	return true
}

// endedJob is the result for a Job that is not run again.
func (it *item) endedJob() (health.State, string) {
	if it.entry.Job == record.JobCompleted {
		return health.Healthy, "completed earlier"
	}
	return health.Unknown, "ended earlier, while nothing was following it; it is not run again"
}

// discardLaterJobs deletes the Jobs that a revision now being undone put in the place of ones that have ended.
func (r *run) discardLaterJobs(ctx context.Context) error {
	later := r.where(func(it *item) bool {
		last := r.ledger.entry(it.id)
		return it.entry.Job != "" && it.live != nil && it.live.UID != it.entry.UID && ownership.Of(it.live) == r.owner &&
			!ownership.IsKept(it.live) && last != nil && (last.UID == "" || last.UID == it.live.UID)
	})
	return each(ctx, r, later, func(ctx context.Context, it *item) error {
		r.info(it.id, "deleting the Job of the revision that is being undone; the earlier one is not run again")
		return r.write(ctx, func(ctx context.Context) error {
			return kube.Delete[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, kube.DeleteOptions{UID: it.live.UID})
		})
	})
}

func (r *run) noteEndedJobs(result *rollout.Result) {
	for _, object := range result.Objects {
		it := r.byID[object.ID]
		if it == nil || !it.is(jobKind) || it.entry.Job != "" {
			continue
		}
		switch object.Health {
		case health.Healthy:
			it.entry.Job, it.entry.Running = record.JobCompleted, false
		case health.Failed:
			it.entry.Running = false
		}
	}
}
