package podio_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// onKubelet returns a connection whose default namespace is the test's own.
func onKubelet(t *testing.T) (*sandboxtest.Cluster, *kube.Cluster) {
	sandbox := sandboxtest.Shared(t)
	sandbox.NeedKubelet(t)
	return sandbox, connect(t, sandbox.Config(), sandbox.Namespace(t))
}

func connect(t *testing.T, config *rest.Config, namespace string) *kube.Cluster {
	cluster := sandboxtest.Must(kube.Connect(config))(t)
	t.Cleanup(cluster.Close)
	return cluster.InNamespace(namespace)
}

func container(name, script string) corev1.Container {
	return corev1.Container{
		Name: name, Image: "lab/app:v1", Command: []string{"sh", "-c", script}, Env: []corev1.EnvVar{{Name: "WHO", Value: name}},
	}
}

func template(containers ...corev1.Container) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: containers, TerminationGracePeriodSeconds: new(int64(1))},
	}
}

func deploy(t *testing.T, cluster *kube.Cluster, replicas int32, pod corev1.PodTemplateSpec) manifest.ID {
	t.Helper()
	deployment := sandboxtest.Must(kube.Apply(t.Context(), cluster, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod},
	}, kube.WriteOptions{}))(t)
	sandboxtest.Must(kube.Wait(t.Context(), cluster, "", "web", func(live *appsv1.Deployment) bool {
		return live.Status.ObservedGeneration == deployment.Generation && live.Status.ReadyReplicas == replicas
	}))(t)
	return manifest.IDOf(deployment)
}

func runPod(t *testing.T, cluster *kube.Cluster, name string, pod corev1.PodTemplateSpec) manifest.ID {
	t.Helper()
	pod.Name = name
	sandboxtest.Must(kube.Create(t.Context(), cluster, &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, kube.WriteOptions{}))(t)
	return manifest.IDOf(sandboxtest.Must(kube.Wait(t.Context(), cluster, "", name, func(live *corev1.Pod) bool {
		notStarted := func(s corev1.ContainerStatus) bool { return s.ContainerID == "" }
		return len(live.Status.ContainerStatuses) > 0 && !slices.ContainsFunc(live.Status.ContainerStatuses, notStarted)
	}))(t))
}
