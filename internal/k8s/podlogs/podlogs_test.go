package podlogs

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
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

func TestALogIsAwaitedWhileTheKubeletServesARemovedOne(t *testing.T) {
	sandbox := sandboxtest.Shared(t)
	sandbox.NeedKubelet(t)
	namespace := sandbox.Namespace(t)
	const own = `failed to open log file "/var/log/app.log": read-only file system`
	sandbox.Kubectl(t, "", "run", "web", "-n", namespace, "--image=lab/app:v1", "--restart=Never", "--command", "--", "echo", own)
	var ended *corev1.Pod
	sandboxtest.Eventually(t, "the pod to end", func() bool {
		ended = sandboxtest.Must(sandbox.Client().CoreV1().Pods(namespace).Get(t.Context(), "web", metav1.GetOptions{}))(t)
		return ended.Status.Phase == corev1.PodSucceeded
	})
	running := ended.DeepCopy()
	running.Status.Phase = corev1.PodRunning

	path := fmt.Sprintf("/var/log/pods/%s_web_%s/web/0.log", namespace, ended.UID)
	for name, answer := range map[string]string{
		"the file is gone":            fmt.Sprintf("failed to try resolving symlinks in path %q: no such file or directory", path),
		"the file has only just gone": fmt.Sprintf("failed to open log file %q: no such file or directory", path),
		"the container is gone":       "unable to retrieve container logs for containerd://4711",
	} {
		t.Run(name, func(t *testing.T) {
			relay := sandbox.Relay(t)
			cluster := sandboxtest.Must(kube.Connect(relay.Config()))(t)
			defer cluster.Close()
			var removed atomic.Int32
			relay.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
				if request.URL.Query().Get("previous") == "false" && removed.Add(-1) >= 0 {
					_, _ = io.WriteString(w, answer) // A client that has gone fails the test by itself.
					return
				}
				next.ServeHTTP(w, request)
			})
			finding := health.Finding{Problem: health.Problem{Container: "web"}, Failures: 1, Source: running}

			removed.Store(1)
			if got, err := Log(t.Context(), cluster, finding); err != nil || !slices.Equal(got, []string{own}) {
				t.Errorf("got the log %q and %v, want the container's own line", got, err)
			}

			removed.Store(1)
			finding.Source = ended
			if got, err := Log(t.Context(), cluster, finding); got != nil || !errors.Is(err, errRemoved) {
				t.Errorf("for a pod that has ended, got the log %q and %v, want no wait for another run", got, err)
			}
		})
	}
}
