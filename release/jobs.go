package release

import (
	"bytes"
	"context"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/ownership"
	"github.com/landfall-dev/landfall/internal/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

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
		return false
	}
	end := ran.Job
	if end == "" && good && ran.UID != "" && (gone || it.live.UID != ran.UID) {
		// It was not followed. Running a migration twice is worse than not knowing how it ended.
		if r.undo != nil || gone && it.get("spec.ttlSecondsAfterFinished").Exists() {
			end = record.JobUnseen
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

func (r *run) noteCompletedJobs(result *rollout.Result) {
	for _, object := range result.Objects {
		if it := r.byID[object.ID]; it != nil && it.is(jobKind) && it.entry.Job == "" && object.Health == health.Healthy {
			it.entry.Job = record.JobCompleted
		}
	}
}
