package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// sourcesFor returns the watches that an object needs, its own kind first, or none if there is nothing to judge.
func (t *tracker) sourcesFor(id manifest.ID) []mirror.Source {
	kind := id.GroupKind()
	sources := mirror.SourcesFor(id)
	switch {
	case t.policy.NoWait:
		return nil
	case t.goal.condition == ForDeleted:
		return deletionSources(id)
	case t.goal.condition == ForExists:
		return []mirror.Source{{Kind: kind, Namespace: id.Namespace, MetadataOnly: true}}
	case t.goal.condition == ForExpression:
		return []mirror.Source{{Kind: kind, Namespace: id.Namespace}}
	case t.rules.has(kind):
		sources[0].MetadataOnly = false
	case !health.HasStatus(kind) && t.goal.condition == "":
		return nil
	}
	return append(sources, t.childSources(id)...)
}

// assess judges an object by what the mirror holds now.
func (t *tracker) assess(o *trackedObject, now time.Time) health.Status {
	o.awaitsOwnWrite = false
	o.unchecked = false
	o.watchErr = nil
	for _, source := range t.sourcesFor(o.ID) {
		err := t.mirror.Err(source.Kind, source.Namespace)
		if errors.Is(err, kube.ErrUnreachable) {
			return t.assessUnreadable(o, err)
		}
		if errors.Is(err, mirror.ErrNotListed) {
			t.mirror.Start(source) // A cluster-scoped resource needs more watches when the run reaches another namespace.
			return health.Status{State: health.Unknown, Message: "not seen yet"}
		}
	}
	object, err := t.mirror.Get(o.ID)
	if err != nil && !errors.Is(err, kube.ErrUnknownKind) {
		return t.assessUnreadable(o, err)
	}
	if object != nil && o.UID != "" && object.GetUID() != o.UID {
		object = nil
	}
	if object != nil {
		t.byUID[object.GetUID()] = o
	}
	switch {
	case !t.goal.isHealth():
		o.observed = true
		return t.assessGoal(o, object)
	case object == nil:
		return t.assessAbsent(o, err != nil)
	case o.isAheadOf(object):
		return health.Status{State: health.Progressing, Message: "not seen yet"}
	case t.awaitsKubelet(o, object):
		o.observed = true
		return health.Status{State: health.Progressing, Message: "waiting for its node to take the change"}
	}
	o.observed = true
	o.noteTemplate(object)
	status := t.judge(o, object, now)
	o.trustStatusAt = t.whenToTrust(o, object, status, now)
	return status
}

// judge asks package health, and adds what only the tracker knows: needs that are met by now, a Job's deleted pod,
// and which of a custom resource's children are from before its change.
func (t *tracker) judge(o *trackedObject, object mirror.Object, now time.Time) health.Status {
	snapshot := t.mirror.Snapshot(object)
	t.applyRules(&snapshot)
	if snapshot.PodsUnknown {
		o.warnf("may not watch the pods or ReplicaSets of namespace %s: "+
			"workloads are judged by their counters alone, and a failure shows only at the timeout", o.ID.Namespace)
	}
	if snapshot.EventsUnknown && (kinds.RunsPods(o.ID.GroupKind()) || o.ID.GroupKind() == kinds.PersistentVolumeClaim) {
		o.warnf("may not watch the events of namespace %s: failing probes and missing volumes cannot be seen", o.ID.Namespace)
	}
	if health.IsCustom(o.ID.GroupKind()) {
		t.observeChildren(o, &snapshot, now)
	}
	if crashed := o.crashedPod; crashed != nil {
		// A pod that is being deleted no longer shows its crash, so the copy from before takes its place.
		isCrashed := func(pod *corev1.Pod) bool { return pod.UID == crashed.UID }
		snapshot.Pods = slices.DeleteFunc(snapshot.Pods, func(pod *corev1.Pod) bool { return isCrashed(pod) && pod.DeletionTimestamp != nil })
		if !slices.ContainsFunc(snapshot.Pods, isCrashed) {
			snapshot.Pods = append(snapshot.Pods, crashed)
		}
	}
	status := health.Judge(withoutRouting(snapshot))
	t.excuseOldProblems(o, status.Findings, now)
	for i, finding := range slices.Backward(status.Findings) {
		if t.met[needOf(finding)] && !finding.Final {
			status.Findings[i] = awaitingRetry(finding)
		}
		if finding.NeedsRoom != nil && !finding.Final && t.hasCanaryPodsBeside(object) {
			status.Findings[i].Class = health.Waiting
			status.Findings[i].Hint = "The pods of a canary hold a part of " + finding.Needs.Short() + " until they have ended."
		}
		if o.ID.GroupKind() == kinds.Job && finding.Failures > 0 && finding.Source.DeletionTimestamp == nil {
			o.crashedPod = finding.Source
		}
	}
	if status.State == health.Failed && !slices.ContainsFunc(status.Findings, isSerious) {
		status.State = health.Progressing
	}
	if status.State == health.Terminating && o.UID != "" {
		finding := ownFinding(o.ID, health.Blocked, "Terminating", "it is "+status.Message, "Apply it again once it is gone.")
		status.Findings = []health.Finding{finding}
	}
	return status
}

// assessUnreadable is for an object that cannot be watched. That is an error if its health matters, and else a warning.
func (t *tracker) assessUnreadable(o *trackedObject, err error) health.Status {
	kind := o.ID.GroupKind()
	resource := t.mirror.Resource(kind, o.ID.Namespace)
	mayHaveStatus := resource == nil || resource.HasSubresource("status") && resource.Supports("watch")
	reportsHealth := kinds.RunsPods(kind) || health.IsCustom(kind) && mayHaveStatus
	if reportsHealth || t.rules.has(kind) || t.goal.condition != "" {
		o.watchErr = fmt.Errorf("follow %s: %w", o.ID.Short(), err)
	} else {
		o.unchecked = true
		o.warnf("the health of kind %s is not checked: %v", kind, err)
	}
	return health.Status{State: health.Unknown, Message: "cannot be watched"}
}

// assessAbsent is for an object that the mirror lacks: the watch has yet to deliver it, or it was deleted, or it never existed.
func (t *tracker) assessAbsent(o *trackedObject, kindIsGone bool) health.Status {
	tombstone := t.tombstones[o.ID]
	if tombstone != nil && o.UID != "" && tombstone.GetUID() != o.UID {
		tombstone = nil
	}
	if tombstone == nil && o.UID != "" && !o.vanished && !kindIsGone {
		o.awaitsOwnWrite = true
		return health.Status{State: health.Progressing, Message: "not seen yet"}
	}
	o.observed = true
	if o.ID.GroupKind() == kinds.Job {
		if status, known := t.assessGoneJob(o, tombstone); known {
			return status
		}
	}
	finding := ownFinding(o.ID, health.Certain, "Deleted", "it was deleted while it was being followed", "Check who else manages it.")
	if o.UID == "" {
		const hint = "Check its name and namespace, or wait for it with --for exists."
		finding = ownFinding(o.ID, health.Blocked, "NotFound", "it does not exist", hint)
		finding.Dependent = true
	}
	return health.Status{State: health.Missing, Message: "does not exist", Findings: []health.Finding{finding}}
}

// assessGoneJob finds out how a Job ended that its TTL has removed: from its last state, or else from its events.
func (t *tracker) assessGoneJob(o *trackedObject, tombstone mirror.Object) (status health.Status, known bool) {
	uid := o.UID
	if tombstone != nil {
		uid = tombstone.GetUID()
		if status := t.judge(o, tombstone, time.Now()); status.State == health.Healthy || hasEndedInFailure(status) {
			return status, true
		}
	}
	if uid == "" { // The Job was never seen, so no event can be tied to it.
		return health.Status{}, false
	}
	switch end, event := jobend.FromEvents(t.mirror.EventsOf(uid)); end {
	case jobend.Completed:
		return health.Status{State: health.Healthy, Message: "completed"}, true
	case jobend.Failed:
		const hint = "The Job is gone, and its logs with it. A longer ttlSecondsAfterFinished keeps them."
		message := cmp.Or(event.Message, "the Job failed")
		finding := ownFinding(o.ID, health.Certain, event.Reason, message, hint)
		finding.Final = true
		return health.Status{State: health.Failed, Message: message, Findings: []health.Finding{finding}}, true
	}
	return health.Status{}, false
}

// ownFinding makes a finding that package health cannot, because no single snapshot shows it.
func ownFinding(id manifest.ID, class health.Class, reason, message, hint string) health.Finding {
	problem := health.Problem{Object: id, Severity: health.SeverityError, Class: class, Reason: reason, Message: message, Hint: hint}
	return health.Finding{Problem: problem, Key: reason, Cause: reason}
}
