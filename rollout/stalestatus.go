package rollout

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
)

// podLag is how long a failed Job waits for the watch of pods to deliver the pod that explains the failure.
const podLag = time.Second

// whenToTrust returns the time before which the status of a changed object does not count, because it may be
// out of date or incomplete. It is zero if the status counts at once.
func (t *tracker) whenToTrust(o *trackedObject, object mirror.Object, status health.Status, now time.Time) time.Time {
	kind := o.ID.GroupKind()
	var delay time.Duration
	switch {
	case health.IsCustom(kind):
		return later(t.whenToTrustCustom(o, object, status), t.whenToTrustChildren(o, object, status, now))
	case !o.changed:
	case kind == kinds.Job:
		if hasEndedInFailure(status) && status.Findings[0].Source == nil {
			delay = podLag
		}
	case kinds.RunsPods(kind) && status.State == health.Healthy && t.mirror.Snapshot(object).PodsUnknown:
		delay = t.policy.Settle // The containers cannot be seen, so the workload's counters must stay good instead.
	}
	switch {
	case delay == 0:
		return time.Time{}
	case o.trustStatusAt.IsZero():
		return now.Add(delay)
	}
	return o.trustStatusAt
}

// whenToTrustCustom gives a controller time to write a first status, or to replace one from before the change.
// A status with an observedGeneration needs no such time.
func (t *tracker) whenToTrustCustom(o *trackedObject, object mirror.Object, status health.Status) time.Time {
	content, ok := object.(*unstructured.Unstructured)
	resource := t.mirror.Resource(o.ID.GroupKind(), o.ID.Namespace)
	if !o.changed || !ok || resource == nil || !resource.HasSubresource("status") {
		return time.Time{}
	}
	reported := fmt.Sprint(content.Object["status"])
	if o.firstStatus == nil {
		o.firstStatus = &reported
	}
	mayBeOld := o.Action == Configured && reported == *o.firstStatus
	switch {
	case !status.Undated || !status.Presumed && !mayBeOld:
		return time.Time{}
	case slices.ContainsFunc(status.Findings, isOwnProblem):
		// An operator may clear its old failure only once the new pods are up.
		if c := o.children; len(c.shape) > 0 && !c.reacted {
			return o.added.Add(t.reactionTime())
		}
		pause := t.policy.Settle
		if slices.ContainsFunc(status.Findings, func(f health.Finding) bool { return isSerious(f) && !isOwnProblem(f) }) {
			pause = t.quietTime() // A long Policy.Settle must not put off the failure of a new pod.
		}
		return later(o.added, later(o.children.movedAt, o.children.workingAt)).Add(pause)
	case slices.ContainsFunc(status.Findings, isSerious):
		return time.Time{} // A pod's problem counts whatever the status is about to say.
	case status.Presumed && routing.HasBackends(o.ID.GroupKind()):
		return o.added.Add(t.reactionTime()) // A route gets a status if it has a gateway, and some gateways write theirs in batches.
	}
	return o.added.Add(t.policy.Settle)
}

func hasEndedInFailure(status health.Status) bool {
	return len(status.Findings) > 0 && status.Findings[0].Final
}
