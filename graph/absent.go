package graph

import (
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
)

// judgeAbsent judges a member that is not there. kindErr is set if the cluster lacks its whole kind.
func (d *drawing) judgeAbsent(n *node, kindErr error) {
	if n.ID.GroupKind() == kinds.Job && d.judgeGoneJob(n) {
		return
	}
	if d.inventory.pending {
		n.Health, n.Message = health.Progressing, "not there while the revision is "+d.inventory.Status
		return
	}
	n.Health, n.Message = health.Missing, "does not exist"
	message, hint := "it is in the release, but does not exist", "Apply or upgrade the release to make it again."
	switch {
	case kindErr != nil:
		message = fmt.Sprintf("it does not exist, and neither does the kind %s", n.ID.GroupKind())
		hint = "Install the CRD, and then apply or upgrade the release."
	case d.inventory.Tool == "":
		message, hint = "it does not exist", "Check its name and namespace."
	}
	n.report(health.SeverityError, "Missing", message, hint)
}

// judgeGoneJob judges a Job that is gone because it finished, and reports whether that is why it is gone.
func (d *drawing) judgeGoneJob(n *node) bool {
	if n.member.completed {
		n.Health, n.Message = health.Healthy, "completed, and removed since"
		return true
	}
	job, ok := objectfields.As[batchv1.Job](n.fields())
	if !ok || job.Spec.TTLSecondsAfterFinished == nil {
		return false
	}
	earliestExpiry := d.inventory.installed.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second)
	if d.view.cluster.Now().Add(clockSlack).Before(earliestExpiry) {
		return false
	}
	end, event := d.latestJobEnd(n)
	switch {
	case end == jobend.Completed:
		n.Health, n.Message = health.Healthy, "completed, and removed by its TTL"
	case end == jobend.Failed:
		n.Health, n.Message = health.Failed, "failed, and removed by its TTL"
		n.report(health.SeverityError, event.Reason, "it failed before its TTL removed it: "+event.Message,
			"Raise ttlSecondsAfterFinished to keep its pods and their logs.")
	case d.inventory.pending:
		return false
	default:
		// An unfinished Job is among these. A graph does not wait, and the final event may still be on its way.
		n.Health, n.Message = health.Healthy, "removed by its TTL; presumed to have completed"
	}
	return true
}

// clockSlack allows for the clock of the machine that Helm ran on.
const clockSlack = 30 * time.Second

// latestJobEnd returns the end of the last Job of a node's name that has one. The manifest gives only the name, which
// several Jobs may have had in turn. A later Job that was deleted before it ended does not make up for a failure.
func (d *drawing) latestJobEnd(job *node) (end jobend.End, latest *corev1.Event) {
	events, _ := d.view.list(kinds.Event, job.Namespace) // If they cannot be listed, the Job's end is unknown.
	byUID := map[types.UID][]*corev1.Event{}
	for _, object := range events {
		event, ok := object.(*corev1.Event)
		if ok && event.InvolvedObject.Kind == kinds.Job.Kind && event.InvolvedObject.Name == job.Name {
			byUID[event.InvolvedObject.UID] = append(byUID[event.InvolvedObject.UID], event)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(byUID)) {
		itsEnd, event := jobend.FromEvents(byUID[uid])
		if event != nil && (latest == nil || latest.CreationTimestamp.Before(&event.CreationTimestamp)) {
			end, latest = itsEnd, event
		}
	}
	return end, latest
}
