package rollout

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

// podLag is how long a Job's failure waits for the watch of pods to bring its cause.
const podLag = time.Second

// doubt returns the time before which a judgement of a changed object does not count, or zero.
func (f *Follower) doubt(t *tracked, object mirror.Object, status health.Status, now time.Time) time.Time {
	kind := t.ID.GroupKind()
	var delay time.Duration
	switch {
	case !t.changed:
	case health.IsCustom(kind):
		return f.doubtCustom(t, object, status)
	case kind == jobs:
		if len(status.Findings) > 0 && status.Findings[0].Final && status.Findings[0].Source == nil {
			delay = podLag
		}
	case mirror.RunsPods(kind) && status.State == health.Healthy && f.mirror.Snapshot(object).PodsUnknown:
		delay = f.policy.Settle // with no container to see, it is the counters that must hold
	}
	switch {
	case delay == 0:
		return time.Time{}
	case t.doubtedUntil.IsZero():
		return now.Add(delay)
	}
	return t.doubtedUntil
}

// doubtCustom gives a controller time to show a first status, or to replace one that predates the change.
func (f *Follower) doubtCustom(t *tracked, object mirror.Object, status health.Status) time.Time {
	content, ok := object.(*unstructured.Unstructured)
	resource := f.mirror.Resource(t.ID.GroupKind(), t.ID.Namespace)
	if !ok || resource == nil || !resource.HasSubresource("status") {
		return time.Time{}
	}
	reported := fmt.Sprint(content.Object["status"])
	if t.firstStatus == nil {
		t.firstStatus = &reported
	}
	if mayBeOld := t.Action == Configured && reported == *t.firstStatus; status.Undated && (status.Presumed || mayBeOld) {
		return t.added.Add(f.policy.Settle)
	}
	return time.Time{}
}
