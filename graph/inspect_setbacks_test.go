package graph

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/health"
)

// after is a number of seconds after the verdict.
func after(seconds int) metav1.Time {
	return metav1.NewTime(time.Unix(1_800_000_000+int64(seconds), 0))
}

func readyPod(created, ready int) *corev1.Pod {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: after(created)}}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", CreationTimestamp: after(created)}, Status: corev1.PodStatus{
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: after(ready)}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: running}},
	}}
}

func TestSetbacks(t *testing.T) {
	deployed := after(0).Time
	restarted := readyPod(100, 105)
	restarted.Status.ContainerStatuses[0].RestartCount = 1
	workload := func(kind string, available int, pods ...*corev1.Pod) health.Snapshot {
		condition := map[string]any{"type": "Available", "lastTransitionTime": after(available).Format(time.RFC3339)}
		object := map[string]any{"apiVersion": "apps/v1", "kind": kind, "status": map[string]any{"conditions": []any{"odd", condition}}}
		return health.Snapshot{Object: &unstructured.Unstructured{Object: object}, Pods: pods}
	}
	of := func(kind string, available int, pods ...*corev1.Pod) []setback {
		return workloadSetbacks("w", workload(kind, available, pods...), deployed)
	}
	edited := workload("DaemonSet", -5, readyPod(-20, -10))
	edited.Revisions = []*appsv1.ControllerRevision{{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: after(50)}}}
	const outage = "w became available again"
	for name, c := range map[string]struct {
		found []setback
		want  string
	}{
		"a steady pod":               {podSetbacks(readyPod(-20, -10), deployed), ""},
		"a new pod":                  {podSetbacks(readyPod(100, 160), deployed), ""},
		"a pod that was unready":     {podSetbacks(readyPod(-20, 30), deployed), "pod/p became ready again"},
		"a new pod that was unready": {podSetbacks(readyPod(100, 2000), deployed), "pod/p became ready again"},
		"a restart":                  {podSetbacks(restarted, deployed), `container "app" of pod/p restarted`},

		"scaled up":               {of("Deployment", 110, readyPod(-20, -10), readyPod(100, 110)), ""},
		"scaled up and down":      {of("Deployment", 2000, readyPod(100, 110)), ""},
		"drained one by one":      {of("Deployment", 130, readyPod(100, 110), readyPod(120, 130)), ""},
		"its only pod replaced":   {of("Deployment", 100, readyPod(100, 100)), outage},
		"all replaced at once":    {of("Deployment", 130, readyPod(100, 110), readyPod(101, 130)), outage},
		"scaled up after that":    {of("Deployment", 110, readyPod(100, 110), readyPod(500, 510)), outage},
		"a set's only pod":        {of("StatefulSet", -5, readyPod(100, 110)), outage},
		"one of a set's two pods": {of("StatefulSet", -5, readyPod(-20, -10), readyPod(100, 110)), ""},
		"edited, and put back":    {workloadSetbacks("w", edited, deployed), "w was rolled out again"},
	} {
		got := ""
		for _, s := range c.found {
			if s.at.After(deployed) {
				got += s.what
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
