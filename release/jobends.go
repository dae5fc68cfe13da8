package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// mostEndedJobs bounds the list, which is stored in an annotation.
	mostEndedJobs = 200
	// eventBurst is how many events about one object a controller may send before it starts to drop them.
	eventBurst = 25
	// eventLag is how long an event may take to be stored.
	eventLag = 3 * time.Second
	// clockSlack allows for timestamps in whole seconds, and for our estimate of the cluster's clock.
	clockSlack = 2 * time.Second
)

// endedJobs remembers the Jobs that have had their run, also once they have left the release.
type endedJobs struct {
	mu   sync.Mutex
	jobs []record.EndedJob // oldest first
	// failed holds the digests of Jobs that are gone or going, and are known not to have completed.
	failed []string
}

func digestOf(entry *record.Entry) string {
	sum := sha256.Sum256(entry.Manifest)
	return hex.EncodeToString(sum[:12])
}

func (e *endedJobs) add(entry *record.Entry, end record.JobEnd) {
	if end == "" || entry.Manifest == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	digest := digestOf(entry)
	if !slices.ContainsFunc(e.jobs, func(job record.EndedJob) bool { return job.Digest == digest }) {
		e.jobs = append(e.jobs, record.EndedJob{ID: entry.ID, Digest: digest, End: end})
	}
}

func (e *endedJobs) addFailed(entry *record.Entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failed = append(e.failed, digestOf(entry))
}

func (e *endedJobs) hasFailed(entry *record.Entry) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Contains(e.failed, digestOf(entry))
}

// endOf returns how the very same Job ended, or nothing.
func (e *endedJobs) endOf(entry *record.Entry) record.JobEnd {
	e.mu.Lock()
	defer e.mu.Unlock()
	digest := digestOf(entry)
	if i := slices.IndexFunc(e.jobs, func(job record.EndedJob) bool { return job.Digest == digest }); i >= 0 {
		return e.jobs[i].End
	}
	return ""
}

// endedJobsBeside lists the ended Jobs that a revision's own objects do not show. A good apply of a Job supersedes
// the earlier Jobs of that name, so that to change a Job and later change it back runs it each time.
func (r *run) endedJobsBeside(objects []record.Entry, status record.Status) []record.EndedJob {
	if r.deleting {
		return nil
	}
	own, supersedes := index(objects), r.undo == nil && status.Good()
	jobs := slices.DeleteFunc(slices.Clone(r.ledger.ended.jobs), func(job record.EndedJob) bool {
		entry := own[job.ID]
		return entry != nil && (supersedes || entry.Job != "" && digestOf(entry) == job.Digest)
	})
	return jobs[max(0, len(jobs)-mostEndedJobs):]
}

// learnJobEnd finds out whether a recorded Job has ended while no run was following it. live is nil if it is gone.
func (r *run) learnJobEnd(ctx context.Context, entry *record.Entry, live *snapshot) error {
	if entry == nil || entry.ID.GroupKind() != jobKind || entry.Manifest == nil || entry.Job != "" {
		return nil
	}
	if live != nil {
		complete := gjson.GetBytes(live.raw, `status.conditions.#(type=="Complete").status`).Str == string(corev1.ConditionTrue)
		// Without a UID on record, the live Job is this one only if it was created after the record was written.
		same := live.UID == entry.UID || entry.UID == "" && ownership.Of(live) == r.owner && r.isAfterLatest(live.UID, live.CreationTimestamp.Time, entry)
		if complete && same {
			r.ledger.ended.add(entry, record.JobCompleted)
		} else if same && live.DeletionTimestamp != nil {
			r.ledger.ended.addFailed(entry)
		}
		return nil
	}
	outcome, err := r.readJobEvents(ctx, entry)
	// The controller sends its last event after the Job has ended, so a TTL of 0 can remove the Job first.
	if outcome == jobStoppedHalfWay && hasTTL(entry.Manifest) && delay.For(ctx, eventLag) {
		outcome, err = r.readJobEvents(ctx, entry)
	}
	switch {
	case outcome == jobCompleted:
		r.ledger.ended.add(entry, record.JobCompleted)
	case outcome != jobOutcomeUnknown:
		r.ledger.ended.addFailed(entry)
	case entry.Running && hasTTL(entry.Manifest):
		// It has most likely ended, and to run a migration twice is worse than not to know how it went.
		r.ledger.ended.add(entry, record.JobUnseen)
	}
	return err
}

func (r *run) readJobEvents(ctx context.Context, entry *record.Entry) (jobOutcome, error) {
	events, err := kube.List[corev1.Event](ctx, r.cluster, entry.ID.Namespace, kube.Selector{
		Fields: fields.Set{"involvedObject.kind": jobKind.Kind, "involvedObject.name": entry.ID.Name}.String(),
	})
	if err != nil && !isRefusal(err) {
		return jobOutcomeUnknown, err
	}
	uid := entry.UID
	for _, event := range events {
		if uid == "" && event.Reason == "SuccessfulCreate" && r.isAfterLatest(event.InvolvedObject.UID, event.FirstTimestamp.Time, entry) {
			uid = event.InvolvedObject.UID
		}
	}
	return outcomeOf(slices.DeleteFunc(events, func(event *corev1.Event) bool { return event.InvolvedObject.UID != uid })), nil
}

// isAfterLatest reports whether a Job can be the one that the latest revision was about to create when it was cut off.
func (r *run) isAfterLatest(uid types.UID, created time.Time, entry *record.Entry) bool {
	earlier := r.ledger.lastGoodEntries[entry.ID]
	return !created.Before(r.ledger.latest.Updated.Add(-clockSlack)) && (earlier == nil || earlier.UID != uid)
}

// jobOutcome is what the events of a Job that is gone say of its end. Events last about an hour.
type jobOutcome int

const (
	jobOutcomeUnknown jobOutcome = iota
	jobCompleted
	jobFailed
	jobStoppedHalfWay // someone deleted it as it ran
)

var jobFailureReasons = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonFailedIndexes, batchv1.JobReasonMaxFailedIndexesExceeded,
}

func outcomeOf(events []*corev1.Event) jobOutcome {
	var sent int32
	for _, event := range events {
		switch sent += max(event.Count, 1); {
		case event.Reason == "Completed":
			return jobCompleted
		case slices.Contains(jobFailureReasons, event.Reason):
			return jobFailed
		}
	}
	if sent > 0 && sent < eventBurst {
		return jobStoppedHalfWay
	}
	return jobOutcomeUnknown
}

func hasTTL(job []byte) bool { return gjson.GetBytes(job, "spec.ttlSecondsAfterFinished").Exists() }
