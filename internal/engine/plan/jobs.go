package plan

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

// HasTTL reports whether a Job, given as JSON, is removed by the cluster once it has ended.
func HasTTL(job []byte) bool { return gjson.GetBytes(job, "spec.ttlSecondsAfterFinished").Exists() }

// skipIfJobEnded skips a Job that has had its run, whatever has become of the live object since.
func (p *planner) skipIfJobEnded(w *Write) bool {
	if !w.Is(kinds.Job) {
		return false
	}
	earlier, wasGood := p.earlierRun(w)
	gone := w.Live.IsGone()
	end := earlier.Job
	// A good revision wrote the Job and did not follow it. To run a migration twice is worse than not to know how it ended.
	if end == "" && wasGood && earlier.UID != "" && (gone || w.Live.UID != earlier.UID) {
		removedByTTL := gone && HasTTL(w.Manifest) && !p.History.Jobs.HasFailed(&w.Entry)
		if p.isRollback() || removedByTTL {
			end = record.JobUnseen
		}
	}
	if end == "" && gone {
		end = p.History.Jobs.EndOf(&w.Entry)
		if end == record.JobUnseen {
			p.warnf(w.ID, "its TTL removed it before any run saw how it ended, and it is not run again; to run it, change it or its name")
		}
	}
	if end == "" {
		return false
	}
	w.Job = end
	w.UID = earlier.UID
	w.inherit(earlier)
	w.inherit(p.History.Entry(w.ID))
	if !p.isRollback() && w.Live != nil && ownership.Of(w.Live) == p.Owner {
		w.UID = w.Live.UID
	}
	w.skip()
	return true
}

// earlierRun returns the record's entry for the very same Job, and whether its revision was good.
// If there is none, it returns an entry that says nothing.
func (p *planner) earlierRun(w *Write) (earlier *record.Entry, wasGood bool) {
	isSame := func(entry *record.Entry) bool { return entry != nil && bytes.Equal(entry.Manifest, w.Manifest) }
	last, lastGood := p.History.Entry(w.ID), p.History.LastGoodJob(w.ID)
	switch {
	case p.isRollback():
		if entry := p.targetEntries[w.ID]; isSame(entry) {
			return entry, p.Target.Revision.Status.Good()
		}
	case isSame(last):
		return last, p.History.Latest.Status.Good()
	case isSame(lastGood) && w.Live.IsGone():
		return lastGood, true // The input was reverted after a failure.
	}
	return &record.Entry{Since: p.History.NextNumber()}, false
}

// laterJobs finds the Jobs of the revision being undone that took the name of a Job that had already ended.
// The earlier Job is not run again, so no write replaces them.
func (p *planner) laterJobs(writes []Write) DeleteObjects {
	var jobs DeleteObjects
	for _, w := range writes {
		if w.Job == "" || w.Live == nil || w.Live.UID == w.UID || ownership.Of(w.Live) != p.Owner || ownership.IsKept(w.Live) {
			continue
		}
		if last := p.History.Entry(w.ID); last != nil && (last.UID == "" || last.UID == w.Live.UID) {
			const reason = "deleting the Job of the revision that is being undone; the earlier one is not run again"
			jobs = append(jobs, Deletion{ID: w.ID, UID: w.Live.UID, Resource: w.Resource, Reason: reason})
		}
	}
	return jobs
}
