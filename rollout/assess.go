package rollout

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var (
	jobs   = schema.GroupKind{Group: "batch", Kind: "Job"}
	claims = schema.GroupKind{Kind: "PersistentVolumeClaim"}
)

// sourcesFor returns the watches that an object needs, its own kind first, or none if there is nothing to judge.
func (f *Follower) sourcesFor(id manifest.ID) []mirror.Source {
	kind, sources := id.GroupKind(), mirror.SourcesFor(id)
	switch {
	case f.policy.NoWait:
		return nil
	case f.goal.condition == ForDeleted:
		return deletionSources(id)
	case f.goal.condition == ForExists:
		return []mirror.Source{{Kind: kind, Namespace: id.Namespace, MetadataOnly: true}}
	case f.goal.condition == ForExpression:
		return []mirror.Source{{Kind: kind, Namespace: id.Namespace}}
	case f.rules[kind] != nil:
		sources[0].MetadataOnly = false
	case !health.HasStatus(kind) && f.goal.condition == "":
		return nil
	}
	return sources
}

// assess judges a target by what the mirror holds now.
func (f *Follower) assess(t *tracked, now time.Time) health.Status {
	t.unseen, t.unjudged, t.unreadable = false, false, nil
	for _, source := range f.sourcesFor(t.ID) {
		err := f.mirror.Err(source.Kind, source.Namespace)
		if errors.Is(err, kube.ErrUnreachable) {
			return f.assessUnreadable(t, err)
		}
		if errors.Is(err, mirror.ErrNotListed) {
			return health.Status{State: health.Unknown, Message: "not seen yet"}
		}
	}
	object, err := f.mirror.Get(t.ID)
	if err != nil && !errors.Is(err, kube.ErrUnknownKind) {
		return f.assessUnreadable(t, err)
	}
	if object != nil && t.UID != "" && object.GetUID() != t.UID {
		object = nil
	}
	if object != nil {
		f.byUID[object.GetUID()] = t
	}
	switch {
	case f.goal.condition != "" && f.goal.condition != ForHealthy:
		t.seen = true
		return f.assessGoal(t, object)
	case object == nil:
		return f.assessAbsent(t, err != nil)
	case t.isAheadOf(object):
		return health.Status{State: health.Progressing, Message: "not seen yet"}
	case f.awaitsKubelet(t, object):
		t.seen = true
		return health.Status{State: health.Progressing, Message: "waiting for its node to take the change"}
	}
	t.seen = true
	t.noteTemplate(object)
	var status health.Status
	if rule := f.rules[t.ID.GroupKind()]; rule != nil {
		status = f.assessRule(rule, object)
	} else {
		status = f.judge(t, object)
	}
	t.doubtedUntil = f.doubt(t, object, status, now)
	return status
}

// isAheadOf reports whether the mirror's copy is from before the write. Some kinds, such as ConfigMaps and Services,
// have no generation, and then the resource version tells.
func (t *tracked) isAheadOf(object mirror.Object) bool {
	if t.Generation != 0 {
		return object.GetGeneration() < t.Generation
	}
	order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), t.ResourceVersion)
	return err == nil && order < 0
}

func (f *Follower) judge(t *tracked, object mirror.Object) health.Status {
	snapshot := f.mirror.Snapshot(object)
	if snapshot.PodsUnknown {
		t.warnf("may not watch the pods or ReplicaSets of namespace %s: workloads are judged by their counters alone, and a failure shows only at the timeout", t.ID.Namespace)
	}
	if snapshot.EventsUnknown && (mirror.RunsPods(t.ID.GroupKind()) || t.ID.GroupKind() == claims) {
		t.warnf("may not watch the events of namespace %s: failing probes and missing volumes cannot be seen", t.ID.Namespace)
	}
	if crashed := t.crashedPod; crashed != nil {
		snapshot.Pods = slices.DeleteFunc(snapshot.Pods, func(pod *corev1.Pod) bool { return pod.UID == crashed.UID && pod.DeletionTimestamp != nil })
		if !slices.ContainsFunc(snapshot.Pods, func(pod *corev1.Pod) bool { return pod.UID == crashed.UID }) {
			snapshot.Pods = append(snapshot.Pods, crashed)
		}
	}
	status := health.Judge(snapshot)
	for i, finding := range slices.Backward(status.Findings) {
		if f.met[needOf(finding)] && !finding.Final {
			status.Findings[i] = awaitingRetry(finding)
		}
		if t.ID.GroupKind() == jobs && finding.Failures > 0 && finding.Source.DeletionTimestamp == nil {
			t.crashedPod = finding.Source
		}
	}
	if status.State == health.Failed && !slices.ContainsFunc(status.Findings, func(f health.Finding) bool { return f.Class >= health.Blocked }) {
		status.State = health.Progressing
	}
	if status.State == health.Terminating && t.UID != "" {
		status.Findings = []health.Finding{ownFinding(t.ID, health.Blocked, "Terminating", "it is "+status.Message, "Apply it again once it is gone.")}
	}
	return status
}

func (f *Follower) assessUnreadable(t *tracked, err error) health.Status {
	kind := t.ID.GroupKind()
	resource := f.mirror.Resource(kind, t.ID.Namespace)
	reportsHealth := mirror.RunsPods(kind) || health.IsCustom(kind) && (resource == nil || resource.HasSubresource("status") && resource.Supports("watch"))
	if reportsHealth || f.rules[kind] != nil || f.goal.condition != "" {
		t.unreadable = fmt.Errorf("follow %s: %w", t.ID.Short(), err)
	} else {
		t.unjudged = true
		t.warnf("the health of kind %s is not checked: %v", kind, err)
	}
	return health.Status{State: health.Unknown, Message: "cannot be watched"}
}

func (f *Follower) assessAbsent(t *tracked, kindIsGone bool) health.Status {
	tombstone := f.tombstones[t.ID]
	if tombstone != nil && t.UID != "" && tombstone.GetUID() != t.UID {
		tombstone = nil
	}
	if tombstone == nil && t.UID != "" && !t.vanished && !kindIsGone {
		t.unseen = true
		return health.Status{State: health.Progressing, Message: "not seen yet"}
	}
	t.seen = true
	if t.ID.GroupKind() == jobs {
		if status, known := f.assessGoneJob(t, tombstone); known {
			return status
		}
	}
	finding := ownFinding(t.ID, health.Certain, "Deleted", "it was deleted while it was being followed", "Check who else manages it.")
	if t.UID == "" {
		finding = ownFinding(t.ID, health.Blocked, "NotFound", "it does not exist", "Check its name and namespace, or wait for it with --for exists.")
		finding.Dependent = true
	}
	return health.Status{State: health.Missing, Message: "does not exist", Findings: []health.Finding{finding}}
}

// assessGoneJob finds how a Job ended that its TTL has removed: by its last state, or else by its events.
func (f *Follower) assessGoneJob(t *tracked, tombstone mirror.Object) (health.Status, bool) {
	uid := t.UID
	if tombstone != nil {
		uid = tombstone.GetUID()
		if status := f.judge(t, tombstone); status.State == health.Healthy || len(status.Findings) > 0 && status.Findings[0].Final {
			return status, true
		}
	}
	completed := slices.ContainsFunc(f.mirror.EventsOf(uid), func(event *corev1.Event) bool { return event.Reason == "Completed" })
	return health.Status{State: health.Healthy, Message: "completed"}, completed
}

// A rule that cannot be evaluated is not true yet: most name a status field that is still to come.
func (f *Follower) assessRule(rule *rule, object mirror.Object) health.Status {
	var fields map[string]any
	var err error
	if content, ok := object.(*unstructured.Unstructured); ok {
		fields = content.Object
		f.Conceal(content)
	} else {
		fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	}
	holds := false
	if err == nil {
		holds, err = rule.program.Eval(map[string]any{"object": fields})
	}
	observed, dated, _ := unstructured.NestedInt64(fields, "status", "observedGeneration")
	switch {
	case err != nil:
		return health.Status{State: health.Progressing, Message: fmt.Sprintf("waiting for %s (%v)", rule.source, err)}
	case !holds:
		return health.Status{State: health.Progressing, Message: "waiting for " + rule.source}
	case dated && observed < object.GetGeneration() && f.goal.condition != ForExpression:
		return health.Status{State: health.Progressing, Message: "waiting for its controller"}
	}
	return health.Status{State: health.Healthy, Message: rule.source, Undated: !dated}
}

// ownFinding is a problem that only a follower can see.
func ownFinding(id manifest.ID, class health.Class, reason, message, hint string) health.Finding {
	problem := health.Problem{Object: id, Severity: health.SeverityError, Class: class, Reason: reason, Message: message, Hint: hint}
	return health.Finding{Problem: problem, Key: reason, Cause: reason}
}
