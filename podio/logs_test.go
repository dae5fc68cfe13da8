package podio_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"go.uber.org/goleak"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/podio"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var errEnough = errors.New("enough")

func read(t *testing.T, cluster *kube.Cluster, target manifest.ID, options podio.LogOptions) (texts []string, err error) {
	err = podio.Logs(t.Context(), cluster, target, options, func(line podio.Line) error {
		texts = append(texts, line.Text)
		return nil
	})
	return texts, err
}

func TestLogsOfAWorkloadFollowNewPods(t *testing.T) {
	_, cluster := onKubelet(t)
	pod := template(container("app", "echo one; echo two; sleep 3600"))
	pod.Spec.InitContainers = []corev1.Container{container("init", "printf unfinished")}
	web := deploy(t, cluster, 2, pod)
	runPod(t, cluster, "impostor", template(container("app", "echo impostor; sleep 3600")))
	sandboxtest.Eventually(t, "both pods' lines", func() bool {
		return len(sandboxtest.Must(read(t, cluster, web, podio.LogOptions{}))(t)) >= 4
	})

	for _, c := range []struct {
		options podio.LogOptions
		want    []string
	}{
		{podio.LogOptions{}, []string{"one", "two", "one", "two"}},
		{podio.LogOptions{Container: "init"}, []string{"unfinished", "unfinished"}},
		{podio.LogOptions{AllContainers: true, Tail: new(int64(1))}, []string{"unfinished", "two", "unfinished", "two"}},
	} {
		if got, err := read(t, cluster, web, c.options); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q, %v; want %q", c.options, got, err, c.want)
		}
	}
	if _, err := read(t, cluster, web, podio.LogOptions{Previous: true}); !errors.Is(err, podio.ErrNotRunning) {
		t.Errorf("got %v, want no previous run", err)
	}

	before := goleak.IgnoreCurrent()
	var texts []string
	err := podio.Logs(t.Context(), cluster, web, podio.LogOptions{Follow: true, Tail: new(int64(1))}, func(line podio.Line) (err error) {
		texts = append(texts, line.Text)
		switch len(texts) {
		case 2:
			scaleUp := []byte(`{"spec":{"replicas":3}}`)
			_, err = kube.Patch[appsv1.Deployment](t.Context(), cluster, "", "web", types.MergePatchType, scaleUp, kube.WriteOptions{})
		case 4:
			err = errEnough
		}
		return err
	})
	if want := []string{"two", "two", "one", "two"}; !errors.Is(err, errEnough) || !slices.Equal(texts, want) {
		t.Errorf("got %q, %v; want %q", texts, err, want)
	}
	goleak.VerifyNone(t, before)
}

func TestFollowingLosesAndRepeatsNothingAcrossCuts(t *testing.T) {
	t.Parallel()
	sandbox, direct := onKubelet(t)
	counter := template(container("app", "i=0; until [ -e /tmp/stop ]; do echo $((i++)); sleep 0.05; done; echo end"))
	counter.Spec.RestartPolicy = corev1.RestartPolicyNever
	counter.Spec.Containers[0].Command[2] = "mkdir -p /tmp; " + counter.Spec.Containers[0].Command[2]
	pod := runPod(t, direct, "counter", counter)
	relay := sandbox.Relay(t)
	var texts []string
	interruptions := 0
	options := podio.LogOptions{Follow: true, Warn: func(string) { interruptions++ }}
	err := podio.Logs(t.Context(), connect(t, relay.Config(), pod.Namespace), pod, options, func(line podio.Line) error {
		texts = append(texts, line.Text)
		if len(texts) == 10 || len(texts) == 50 {
			relay.Cut()
			relay.Restore()
		}
		if len(texts) == 90 {
			_, _, _ = podio.Output(t.Context(), direct, pod, "touch", "/tmp/stop") // the container may end under it
		}
		return nil
	})
	if err != nil || interruptions == 0 || texts[len(texts)-1] != "end" {
		t.Fatalf("got %v after %d interruptions, and %q", err, interruptions, texts)
	}
	for i, text := range texts[:len(texts)-1] {
		if text != strconv.Itoa(i) {
			t.Fatalf("line %d is %q: %q", i, text, texts)
		}
	}
}

func TestFollowingAJobCrossesARestartAndEndsWithIt(t *testing.T) {
	t.Parallel()
	_, cluster := onKubelet(t)
	pod := template(container("app",
		"if [ -e /state/seen ]; then echo second; else echo first; until [ -e /state/seen ]; do sleep 0.2; done; exit 1; fi"))
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	pod.Spec.Volumes = []corev1.Volume{{Name: "state", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "state", MountPath: "/state"}}
	job := sandboxtest.Must(kube.Create(t.Context(), cluster, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "migrate"}, Spec: batchv1.JobSpec{Template: pod},
	}, kube.WriteOptions{}))(t)
	var got []string
	err := podio.Logs(t.Context(), cluster, manifest.IDOf(job), podio.LogOptions{Follow: true}, func(line podio.Line) error {
		got = append(got, line.Text)
		if len(got) == 1 {
			// The container may end before the command does.
			_, _, _ = podio.Output(t.Context(), cluster, manifest.ID{Kind: "Pod", Name: line.Pod}, "touch", "/state/seen")
		}
		return nil
	})
	if err != nil || !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
