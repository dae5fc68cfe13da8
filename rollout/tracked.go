package rollout

import (
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
)

const (
	// An object that is not yet healthy is judged this often even if nothing changes, since some findings lapse.
	rejudgeAfter = 500 * time.Millisecond
	// mostOfAReason bounds the progress lines of a problem whose text keeps changing.
	mostOfAReason = 5
)

// tracked is a target, with all that the follower knows of it.
type tracked struct {
	Target
	subject
	// followed is false if there is nothing to judge.
	followed      bool
	added, judged time.Time
	dirty         bool
	// seen is set once there has been something to say about it.
	seen bool
	// unseen holds while the watch has yet to bring the copy that was written, and vanished if it never will.
	unseen, vanished, lookedUp bool
	// unreadable is why a target that the verdict needs cannot be judged.
	unreadable error
	// firstStatus is a custom resource's status as it was when the change arrived.
	firstStatus *string
	// template is a workload's pod template as the change left it.
	template any
	// crashedPod is a Job's last pod to fail, as it was before the Job's controller deleted it.
	crashedPod *corev1.Pod

	warnings    []Event
	toldState   health.State
	toldMessage string
	untold      bool
	told        map[string]bool
	toldOf      map[string]int
}

func (f *Follower) track(target Target, followed bool) tracked {
	t := tracked{Target: target, followed: followed, added: time.Now(), dirty: true}
	t.changed = target.Action == Created || target.Action == Configured || target.Action == Recreated
	t.provides = mirror.RunsPods(target.ID.GroupKind()) || health.IsCustom(target.ID.GroupKind())
	t.status.State = health.Unknown
	if !followed && !f.policy.NoWait {
		t.status.State = health.Healthy
	}
	return t
}

func (t *tracked) needsJudging(now time.Time) bool {
	lapses := t.status.State != health.Healthy || len(t.status.Findings) > 0 || now.Before(t.settledAt)
	return t.followed && (t.dirty || lapses && now.Sub(t.judged) >= rejudgeAfter)
}

// noteTemplate warns if someone else replaces the template, since the verdict is then about theirs.
// It is no failure: controllers that restart pods on a change of config do the same.
func (t *tracked) noteTemplate(object mirror.Object) {
	content, ok := object.(*unstructured.Unstructured)
	if !ok || !t.changed || !mirror.RunsPods(t.ID.GroupKind()) || t.ID.GroupKind() == jobs {
		return
	}
	template, _, _ := unstructured.NestedFieldNoCopy(content.Object, "spec", "template")
	if t.template == nil {
		t.template = template
	} else if object.GetGeneration() > t.Generation && !reflect.DeepEqual(template, t.template) {
		t.template = template
		t.warnf("someone else changed the pod template of %s during this run; the verdict is about their version", t.ID.Short())
	}
}

func (t *tracked) tell(finding health.Finding) {
	if t.told == nil {
		t.told, t.toldOf = map[string]bool{}, map[string]int{}
	}
	t.told[finding.Cause] = true
	t.toldOf[finding.Reason]++
}

func (t *tracked) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, Event{Type: EventWarning, Message: fmt.Sprintf(format, args...)})
}

// shown is a target's health in this run, where a problem that may still pass is not yet a failure.
func (f *Follower) shown(t *tracked, now time.Time) (health.State, string) {
	state, message := t.status.State, t.status.Message
	switch {
	case !t.followed:
	case f.goal.condition == ForDeleted && t.standing == arrived:
		state = health.Missing
	case t.standing == lost && state != health.Missing:
		state = health.Failed
	case t.standing == arrived:
	case now.Before(t.doubtedUntil) && health.IsCustom(t.ID.GroupKind()):
		state, message = health.Progressing, "waiting for its controller"
	case state == health.Healthy:
		state, message = health.Progressing, message+", settling"
	case state == health.Failed:
		state = health.Progressing
	}
	return state, message
}
