package graph

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

var jobEndings = []string{
	"Completed", batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonMaxFailedIndexesExceeded, batchv1.JobReasonFailedIndexes,
}

// judgeAbsent judges a member that is not there. kindErr is set if the cluster lacks its whole kind.
func (d *drawing) judgeAbsent(n *node, kindErr error) {
	if n.ID.GroupKind() == jobs && d.judgeGoneJob(n) {
		return
	}
	if d.subject.pending {
		n.Health, n.Message = health.Progressing, "not there while the revision is "+d.subject.Status
		return
	}
	n.Health, n.Message = health.Missing, "does not exist"
	message, hint := "it is in the release, but does not exist", "Apply or upgrade the release to make it again."
	switch {
	case kindErr != nil:
		message, hint = fmt.Sprintf("it does not exist, and neither does the kind %s", n.ID.GroupKind()), "Install the CRD, and then apply or upgrade the release."
	case d.subject.Tool == "":
		message, hint = "it does not exist", "Check its name and namespace."
	}
	n.report(health.SeverityError, "Missing", message, hint)
}

// judgeGoneJob reports whether a Job is gone because it finished. A TTL removes failed Jobs too, which only
// their events tell, and only for about an hour.
func (d *drawing) judgeGoneJob(n *node) bool {
	if n.member.completed {
		n.Health, n.Message = health.Healthy, "completed, and removed since"
		return true
	}
	job, ok := as[batchv1.Job](n.fields())
	if !ok || job.Spec.TTLSecondsAfterFinished == nil {
		return false
	}
	if expiry := d.subject.installed.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second); d.view.cluster.Now().Add(clockSlack).Before(expiry) {
		return false
	}
	switch ending := d.endingOf(n); {
	case ending == nil && d.subject.pending:
		return false
	case ending == nil:
		n.Health, n.Message = health.Healthy, "removed by its TTL; presumed to have completed"
	case ending.Type == corev1.EventTypeNormal:
		n.Health, n.Message = health.Healthy, "completed, and removed by its TTL"
	default:
		n.Health, n.Message = health.Failed, "failed, and removed by its TTL"
		n.report(health.SeverityError, ending.Reason, "it failed before its TTL removed it: "+ending.Message, "Raise ttlSecondsAfterFinished to keep its pods and their logs.")
	}
	return true
}

// clockSlack allows for the clock of the machine that Helm ran on.
const clockSlack = 30 * time.Second

func (d *drawing) endingOf(job *node) *corev1.Event {
	events, _ := d.view.list(mirror.Events, job.Namespace) // without them, the outcome is presumed
	var last *corev1.Event
	for _, object := range events {
		event, ok := object.(*corev1.Event)
		if ok && event.InvolvedObject.Kind == jobs.Kind && event.InvolvedObject.Name == job.Name && slices.Contains(jobEndings, event.Reason) &&
			(last == nil || !event.CreationTimestamp.Before(&last.CreationTimestamp)) {
			last = event
		}
	}
	return last
}
