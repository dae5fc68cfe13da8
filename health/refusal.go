package health

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

var (
	refusalPreamble = regexp.MustCompile(`^(\(combined from similar events\): )?` +
		`(Error creating: |[cC]reate Pod \S+ in StatefulSet \S+ failed error: )?(pods "[^"]*" is forbidden: )?`)
	// A quota refuses a pod when it is full. It also does before its usage is first counted, and then names no amounts.
	quotaWithoutRoom = regexp.MustCompile(`(?:exceeded|status unknown for) quota: ([^\s,]+), (?:requested|resources): (\S+?)(?:, |$)`)
)

// refusal is why a controller cannot create a pod, and when it last tried, if that is known.
type refusal struct {
	why   string
	tried time.Time
}

// refused makes the finding for a refusal. Its key holds the number of pods, so that each pod that is admitted
// starts the patience afresh.
func (s Snapshot) refused(r refusal, pods int) Finding {
	finding := newFinding(Blocked, ReasonRefused, "its pods are refused", refusalPreamble.ReplaceAllString(r.why, ""))
	finding.Key = fmt.Sprint(ReasonRefused, pods)
	finding.Tried = r.tried
	switch namespace := s.Object.GetNamespace(); {
	case finding.needNamed(namespace):
	case strings.Contains(r.why, "quota"):
		finding.needRoom(namespace)
		finding.Hint = "More: kubectl describe resourcequota -n " + namespace
	default:
		finding.Dependent = strings.Contains(r.why, "webhook")
		finding.Hint = "Check the pod template against the admission rules of namespace " + namespace + "."
	}
	return finding
}

// needRoom reads from the explanation which quota lacks room, and for what.
func (f *Finding) needRoom(namespace string) {
	match := quotaWithoutRoom.FindStringSubmatch(f.explanation)
	if match == nil {
		return
	}
	room := corev1.ResourceList{}
	for request := range strings.SplitSeq(match[2], ",") {
		name, amount, given := strings.Cut(request, "=")
		if !given {
			amount = "0"
		}
		quantity, err := resource.ParseQuantity(amount)
		if err != nil {
			return
		}
		room[corev1.ResourceName(name)] = quantity
	}
	f.Needs = manifest.ID{Kind: kinds.ResourceQuota.Kind, Namespace: namespace, Name: match[1]}
	f.NeedsRoom = room
}

// replicaFailure prefers the latest event, because the condition keeps the first refusal's text until a pod is made.
func (s Snapshot) replicaFailure(set *appsv1.ReplicaSet) refusal {
	for _, condition := range set.Status.Conditions {
		if condition.Status != corev1.ConditionTrue || condition.Reason != ReasonRefused {
			continue
		}
		if event := events(s.Events[set.UID]).withReason(ReasonRefused).since(condition.LastTransitionTime.Time).latest(); event != nil {
			return refusal{event.Message, lastSeen(event)}
		}
		return refusal{why: condition.Message}
	}
	return refusal{}
}

// refusalEvent is for the controllers that report a refusal only as an event. It ignores an event that is
// older than the newest pod.
func (s Snapshot) refusalEvent() refusal {
	event := events(s.Events[s.Object.GetUID()]).withReason(ReasonRefused).latest()
	if event == nil {
		return refusal{}
	}
	var newest time.Time
	for _, pod := range s.Pods {
		if pod.CreationTimestamp.After(newest) {
			newest = pod.CreationTimestamp.Time
		}
	}
	if created := events(s.Events[s.Object.GetUID()]).withReason("SuccessfulCreate").latest(); created != nil && s.PodsUnknown {
		newest = lastSeen(created)
	}
	if !lastSeen(event).After(newest) {
		return refusal{}
	}
	return refusal{event.Message, lastSeen(event)}
}
