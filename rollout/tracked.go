package rollout

import (
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

// An object that is not yet healthy is judged this often even if nothing changes, because some findings expire with time.
const rejudgeAfter = 500 * time.Millisecond

// trackedObject is a target, with all that the tracker knows of it. The tracker's lock guards it.
type trackedObject struct {
	Target
	objectState
	// followed is false if there is nothing to judge, as for a ConfigMap.
	followed      bool
	added, judged time.Time
	// dirty is set if the object, its pods or their events have changed since it was judged.
	dirty bool
	// observed is set once the watch has shown the object, or has shown that it is gone. No health is reported before that.
	observed bool
	// awaitsOwnWrite is set while the watch has not yet delivered the object that was written.
	awaitsOwnWrite bool
	// lookedUp is set once the server was asked for such an object, and vanished if the answer was that it is gone.
	lookedUp, vanished bool
	// watchErr is set if the object cannot be watched, and the verdict cannot do without it.
	watchErr error
	// firstStatus is a custom resource's status as it was when the change arrived.
	firstStatus *string
	children    childState
	// template is a workload's pod template as the change left it.
	template any
	// crashedPod is a Job's last pod to fail, as it was before the Job's controller deleted it.
	crashedPod *corev1.Pod

	// warnings wait here until they can be reported without the tracker's lock.
	warnings []Event
	reported reportedProgress
}

func (t *tracker) track(target Target, followed bool) trackedObject {
	kind := target.ID.GroupKind()
	o := trackedObject{Target: target, followed: followed, added: time.Now(), dirty: true}
	o.changed = target.Action == Created || target.Action == Configured || target.Action == Recreated
	o.canBeDependency = kinds.RunsPods(kind) || health.IsCustom(kind)
	if o.changed {
		o.children.before = t.censuses[target.ID]
	}
	o.verdict = Progressing
	o.status.State = health.Unknown
	if !followed && !t.policy.NoWait {
		o.status.State = health.Healthy
	}
	return o
}

func (o *trackedObject) needsJudging(now time.Time) bool {
	if !o.followed || o.concluded {
		return false
	}
	changesWithTime := o.status.State != health.Healthy || len(o.status.Findings) > 0 || now.Before(o.settledAt)
	return o.dirty || changesWithTime && now.Sub(o.judged) >= rejudgeAfter
}

// isAheadOf reports whether the mirror's copy is from before the write. Some objects have no generation, such as
// ConfigMaps, Services and, before Kubernetes 1.33, Pods. For those the resource version tells.
func (o *trackedObject) isAheadOf(object mirror.Object) bool {
	if o.Generation != 0 {
		return object.GetGeneration() < o.Generation
	}
	order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), o.ResourceVersion)
	return err == nil && order < 0
}

// noteTemplate warns if someone else replaces the pod template, because the verdict is then about their version.
// That does not fail the run: controllers that restart pods on a change of config do the same.
func (o *trackedObject) noteTemplate(object mirror.Object) {
	content, ok := object.(*unstructured.Unstructured)
	if !ok || !o.changed || !kinds.RunsPods(o.ID.GroupKind()) || o.ID.GroupKind() == kinds.Job {
		return
	}
	template, _, _ := unstructured.NestedFieldNoCopy(content.Object, "spec", "template")
	if o.template == nil {
		o.template = template
	} else if object.GetGeneration() > o.Generation && !reflect.DeepEqual(template, o.template) {
		o.template = template
		o.warnf("someone else changed the pod template of %s during this run; the verdict is about their version", o.ID.Short())
	}
}

func (o *trackedObject) warnf(format string, args ...any) {
	o.warnings = append(o.warnings, Event{Type: EventWarning, Message: fmt.Sprintf(format, args...)})
}
