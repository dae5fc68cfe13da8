package observe

import (
	"bytes"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const (
	// eventLag is how long an event may take to be stored.
	eventLag = 3 * time.Second
	// clockSlack allows for timestamps in whole seconds, and for our estimate of the cluster's clock.
	clockSlack = 2 * time.Second
)

// LearnJobEnds tells the history how its Jobs ended, if they are gone or about to be replaced and it does not know yet.
func (o *Objects) LearnJobEnds(ctx context.Context, history *record.History) error {
	var unknown []*plan.Object
	for _, g := range o.groups {
		for _, object := range g.objects {
			last := history.Entry(object.ID)
			if !object.Is(kinds.Job) || last == nil || last.Job != "" {
				continue
			}
			if o.get(object.ID).IsGone() || !bytes.Equal(last.Manifest, object.Manifest) {
				unknown = append(unknown, object)
			}
		}
	}
	return session.Each(ctx, o.session, unknown, func(ctx context.Context, object *plan.Object) error {
		if o.get(object.ID) != nil {
			if err := o.readOne(ctx, object); err != nil {
				return err
			}
		}
		return learnJobEnd(ctx, o.session, history, history.Entry(object.ID), o.get(object.ID))
	})
}

// learnJobEnd finds out whether a recorded Job has ended while no run was following it. live is nil if it is gone.
func learnJobEnd(ctx context.Context, s *session.Session, history *record.History, entry *record.Entry, live *plan.Live) error {
	if entry.ID.GroupKind() != kinds.Job || entry.Manifest == nil || entry.Job != "" {
		return nil
	}
	if live == nil {
		return learnGoneJobEnd(ctx, s.Cluster, history, entry)
	}
	// Without a UID on record, the live Job is this one only if it was created after the record was written.
	isSame := live.UID == entry.UID ||
		entry.UID == "" && ownership.Of(live) == s.Owner && isAfterLatest(history, entry, live.UID, live.CreationTimestamp.Time)
	switch {
	case !isSame:
	case live.Get(`status.conditions.#(type=="Complete").status`).Str == string(corev1.ConditionTrue):
		history.Jobs.Add(entry, record.JobCompleted)
	case live.IsTerminating():
		history.Jobs.AddFailed(entry)
	}
	return nil
}

func learnGoneJobEnd(ctx context.Context, cluster *kube.Cluster, history *record.History, entry *record.Entry) error {
	end, err := readJobEnd(ctx, cluster, history, entry)
	// A TTL of 0 can remove a Job before its last event is stored.
	if end == jobend.Unfinished && plan.HasTTL(entry.Manifest) && delay.For(ctx, eventLag) {
		end, err = readJobEnd(ctx, cluster, history, entry)
	}
	switch {
	case end == jobend.Completed:
		history.Jobs.Add(entry, record.JobCompleted)
	case end != jobend.Unknown:
		history.Jobs.AddFailed(entry)
	case entry.Running && plan.HasTTL(entry.Manifest):
		// The Job has most likely ended. To run a migration twice is worse than not to know how it went.
		history.Jobs.Add(entry, record.JobUnseen)
	}
	return err
}

func readJobEnd(ctx context.Context, cluster *kube.Cluster, history *record.History, entry *record.Entry) (jobend.End, error) {
	return readJobEvents(ctx, cluster, entry.ID, entry.UID, func(uid types.UID, created time.Time) bool {
		return isAfterLatest(history, entry, uid, created)
	})
}

// HookEnd says how a hook's Job ended, which a killed run started and which is gone.
func HookEnd(ctx context.Context, cluster *kube.Cluster, run record.HookRun) (jobend.End, error) {
	read := func() (jobend.End, error) {
		return readJobEvents(ctx, cluster, run.ID(), run.UID, func(_ types.UID, created time.Time) bool {
			return !created.Before(run.Began.Truncate(time.Second))
		})
	}
	end, err := read()
	// A TTL of 0 can remove a Job before its last event is stored.
	if end == jobend.Unfinished && delay.For(ctx, eventLag) {
		return read()
	}
	return end, err
}

// readJobEvents reads the end of a Job from its events. Without a UID, isMeant picks the Job by when it made its first pod.
func readJobEvents(
	ctx context.Context, cluster *kube.Cluster, id manifest.ID, uid types.UID, isMeant func(types.UID, time.Time) bool,
) (jobend.End, error) {
	about := fields.Set{"involvedObject.kind": kinds.Job.Kind, "involvedObject.name": id.Name}
	events, err := kube.List[corev1.Event](ctx, cluster, id.Namespace, kube.Selector{Fields: about.String()})
	if err != nil && !apierror.IsRefusal(err) {
		return jobend.Unknown, err
	}
	for _, event := range events {
		job := event.InvolvedObject.UID
		if uid == "" && event.Reason == "SuccessfulCreate" && isMeant(job, event.FirstTimestamp.Time) {
			uid = job
		}
	}
	end, _ := jobend.FromEvents(slices.DeleteFunc(events, func(event *corev1.Event) bool { return event.InvolvedObject.UID != uid }))
	return end, nil
}

// isAfterLatest reports whether a Job can be the one that the latest revision was about to create when it was cut off.
func isAfterLatest(history *record.History, entry *record.Entry, uid types.UID, created time.Time) bool {
	earlier := history.LastGoodJob(entry.ID)
	return !created.Before(history.Latest.Updated.Add(-clockSlack)) && (earlier == nil || earlier.UID != uid)
}
