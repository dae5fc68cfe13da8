package health_test

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
)

func ExampleJudge() {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
			Name:         "app",
			RestartCount: 2,
			State:        corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}},
		}}},
	}
	status := health.Judge(health.Snapshot{Object: pod, Now: time.Now()})
	fmt.Println(status.State)
	for _, problem := range status.Problems() {
		fmt.Println(problem.Message)
	}
	// Output:
	// failed
	// container "app" keeps crashing (exit 3)
}
