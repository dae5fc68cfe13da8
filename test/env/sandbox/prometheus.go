package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

const (
	// PrometheusURL is how a pod or a check names the cluster's Prometheus.
	PrometheusURL = "http://prometheus.monitoring:9090"
	// PrometheusPath leads to the same through the API server.
	PrometheusPath = "/api/v1/namespaces/monitoring/services/prometheus:9090/proxy"

	targetsAddress = nodeIP + ":9089"
)

const prometheusConfig = `global: {scrape_interval: 1s, scrape_timeout: 1s}
scrape_configs:
- job_name: pods
  http_sd_configs: [{url: "http://` + targetsAddress + `", refresh_interval: 500ms}]
`

// StartPrometheus returns once the cluster's Prometheus answers, and starts it if need be. Several processes may call
// it at once. It runs until the cluster stops.
func (c *Cluster) StartPrometheus(ctx context.Context) error {
	if !c.HasKubelet() {
		return errors.New("a cluster without a real kubelet cannot run Prometheus")
	}
	client, err := c.state.client()
	if err != nil {
		return err
	}
	answers := func(ctx context.Context) error {
		return client.CoreV1().RESTClient().Get().AbsPath(PrometheusPath, "-/ready").Do(ctx).Error()
	}
	if answers(ctx) == nil {
		return nil
	}
	pod, err := prometheusPod(ctx)
	if err != nil {
		return err
	}
	if err := createPrometheus(ctx, client, pod); err != nil {
		return fmt.Errorf("create Prometheus: %w", err)
	}
	var last error
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = answers(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("deployment/prometheus in namespace monitoring did not come up: %w: %w", last, err)
	}
	return nil
}

// prometheusPod mounts the program and its libraries from the machine, which is much quicker than to pull an image of them.
func prometheusPod(ctx context.Context) (corev1.PodSpec, error) {
	program, err := toolbox.Path(ctx, "prometheus")
	if err != nil {
		return corev1.PodSpec{}, err
	}
	libraries, err := exec.CommandContext(ctx, "ldd", program).Output()
	if err != nil {
		return corev1.PodSpec{}, fmt.Errorf("list the libraries of %s: %w", program, err)
	}
	const script = `echo "$CONFIG" >/tmp/config.yaml && exec /prometheus --config.file=/tmp/config.yaml ` +
		`--storage.tsdb.path=/tmp/data --storage.tsdb.retention.time=2h`
	pod := corev1.PodSpec{NodeName: nodeName, Containers: []corev1.Container{{
		Name: "prometheus", Image: "lab/app:v1", Command: []string{"sh", "-c", script},
		Env:   []corev1.EnvVar{{Name: "CONFIG", Value: prometheusConfig}},
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 9090}},
	}}}
	mount := func(source, target string) {
		name, container := fmt.Sprintf("file-%d", len(pod.Volumes)), &pod.Containers[0]
		file := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: source}}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: file})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: target, ReadOnly: true})
	}
	mount(program, "/prometheus")
	for word := range strings.FieldsSeq(string(libraries)) {
		if strings.HasPrefix(word, "/") {
			mount(word, word)
		}
	}
	return pod, nil
}

// createPrometheus creates the objects that no other caller has created yet.
func createPrometheus(ctx context.Context, client kubernetes.Interface, pod corev1.PodSpec) error {
	const namespace = "monitoring"
	labels := map[string]string{"app": "prometheus"}
	meta, create := metav1.ObjectMeta{Name: "prometheus", Labels: labels}, metav1.CreateOptions{}
	_, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, create)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = client.CoreV1().Services(namespace).Create(ctx, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		Selector: labels, Ports: []corev1.ServicePort{{Name: "http", Port: 9090, TargetPort: intstr.FromString("http")}},
	}}, create)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
	}}, create)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
