package podlogs

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestTheLogIsOfTheCrashedRunThoughTheNextOneHasWritten(t *testing.T) {
	sandbox := sandboxtest.Shared(t)
	sandbox.NeedKubelet(t)
	namespace := sandbox.Namespace(t)
	cluster := sandboxtest.Must(kube.Connect(sandbox.Config()))(t)
	defer cluster.Close()
	sandbox.Kubectl(t, `apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  terminationGracePeriodSeconds: 1
  volumes: [{name: state, emptyDir: {}}]
  containers:
  - name: app
    image: lab/app:v1
    volumeMounts: [{name: state, mountPath: /state}]
    command: [sh, -c, 'echo starting; [ -e /state/ran ] && exec sleep 600; : >/state/ran; echo FATAL; exit 1']
`, "apply", "-n", namespace, "-f", "-")

	var crashed *corev1.ContainerStateTerminated
	finding := health.Finding{Problem: health.Problem{Container: "app", ExitCode: new(int32(1))}, Failures: 1}
	sandboxtest.Eventually(t, "the second run to write", func() bool {
		finding.Source = sandboxtest.Must(sandbox.Client().CoreV1().Pods(namespace).Get(t.Context(), "web", metav1.GetOptions{}))(t)
		statuses := finding.Source.Status.ContainerStatuses
		if len(statuses) == 0 || statuses[0].RestartCount == 0 || statuses[0].State.Running == nil {
			return false
		}
		crashed = statuses[0].LastTerminationState.Terminated
		lines, _ := tail(t.Context(), cluster, finding, false, nil) // An error is a reason to wait, too.
		return len(lines) > 0
	})

	// This is the finding of a status that has yet to show the restart.
	finding.Started = crashed.StartedAt.Time
	if got, want := sandboxtest.Must(Log(t.Context(), cluster, finding))(t), []string{"starting", "FATAL"}; !slices.Equal(got, want) {
		t.Errorf("got the log %q, want %q", got, want)
	}
}
