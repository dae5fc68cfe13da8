package unstick

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podsOf reads one word for each ordinal: REVISION:STATE, or "-" for a missing pod. Pods of revision "old" are from
// before those of "bad", and those of "new" are the replacements. "old" and "new" are the same revision.
func podsOf(words string) []*corev1.Pod {
	at := func(minute int) metav1.Time { return metav1.NewTime(time.Unix(int64(60*minute), 0)) }
	var pods []*corev1.Pod
	for i, word := range strings.Fields(words) {
		age, state, found := strings.Cut(word, ":")
		if !found {
			continue
		}
		created := map[string]int{"old": 1, "bad": 10, "new": 20}[age]
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("db-", i), UID: types.UID(fmt.Sprint(age, i)), CreationTimestamp: at(created),
			Labels: map[string]string{appsv1.StatefulSetRevisionLabel: strings.Replace(age, "old", "new", 1)},
		}}
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: at(21)}
		container := corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at(created)}}}
		switch state {
		case "ready":
			ready.Status = corev1.ConditionTrue
		case "starting":
			ready.LastTransitionTime = at(created)
		case "restarted":
			container.RestartCount, container.State.Running.StartedAt = 1, at(22)
		case "crashing":
			container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		case "terminating":
			pod.DeletionTimestamp = new(at(20))
		}
		pod.Status = corev1.PodStatus{
			Phase:             corev1.PodRunning,
			Conditions:        []corev1.PodCondition{ready},
			ContainerStatuses: []corev1.ContainerStatus{container},
		}
		pods = append(pods, pod)
	}
	return pods
}

func TestOnlyAStuckPodIsDeleted(t *testing.T) {
	set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3))}, Status: appsv1.StatefulSetStatus{UpdateRevision: "new"}}
	// Each case is a sequence of looks, each with the pod that is then deleted.
	for name, looks := range map[string][][2]string{
		"a bad revision":                      {{"old:ready old:ready bad:crashing", "db-2"}, {"old:ready old:ready bad:terminating", ""}},
		"a bad pod makes its peers unready":   {{"old:unready old:crashing bad:unready", "db-2"}},
		"the first pod never became ready":    {{"bad:starting - -", "db-0"}},
		"a healthy revision":                  {{"bad:ready bad:ready bad:ready", ""}},
		"quorum is lost as a pod ends":        {{"bad:unready bad:unready bad:terminating", ""}},
		"quorum is lost while one is missing": {{"bad:unready bad:unready -", ""}},
		"quorum is lost as a pod starts":      {{"bad:ready bad:unready new:starting", ""}, {"bad:ready bad:unready new:ready", "db-1"}},
		"one crash as a pod starts":           {{"bad:restarted bad:ready new:starting", ""}},
		"all were unready from the start": {
			{"bad:unready bad:unready bad:unready", "db-2"}, {"bad:unready bad:unready -", "db-1"}, {"bad:unready - -", "db-0"},
		},
	} {
		stuck := stuckPods{}
		for _, look := range looks {
			got := ""
			if pod := stuck.next(set, podsOf(look[0])); pod != nil {
				got = pod.Name
			}
			if got != look[1] {
				t.Errorf("%s: of %q it deletes %q, want %q", name, look[0], got, look[1])
			}
		}
	}
}
