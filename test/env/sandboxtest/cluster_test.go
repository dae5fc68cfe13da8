package sandboxtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

func TestMain(m *testing.M) { Main(m) }

func createPod(t *testing.T, c *Cluster, image string, edits ...func(*corev1.PodSpec)) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}},
	}
	for _, edit := range edits {
		edit(&pod.Spec)
	}
	pod, err := c.Client().CoreV1().Pods(c.Namespace(t)).Create(t.Context(), pod, metav1.CreateOptions{})
	check(t, err)
	return pod
}

// outcome waits until the pod runs or says why it cannot, and refreshes it.
func outcome(t *testing.T, c *Cluster, pod *corev1.Pod) (text string) {
	t.Helper()
	Eventually(t, "the pod to run or fail", func() bool {
		live, err := c.Client().CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		check(t, err)
		*pod = *live
		for _, container := range pod.Status.ContainerStatuses {
			if container.State.Running != nil {
				text = "running"
			} else if waiting := container.State.Waiting; waiting != nil && strings.Contains(waiting.Message, "failed to") {
				text = waiting.Message
			}
		}
		return text != ""
	})
	return text
}

func TestImagePulls(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	for image, want := range map[string]string{
		"lab/app:v3":             "running",
		"lab/app:v404":           "failed to do request",
		"REGISTRY/lab/app:v1":    "running",
		"REGISTRY/lab/app:nope":  "not found",
		"REGISTRY/status/401:v1": "401 Unauthorized",
		"REGISTRY/status/429:v1": "429 Too Many Requests",
		"REGISTRY/status/500:v1": "500 Internal Server Error",
	} {
		t.Run(image, func(t *testing.T) {
			t.Parallel()
			pod := createPod(t, c, strings.Replace(image, "REGISTRY", c.Registry(), 1))
			if got := outcome(t, c, pod); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestPushedImageRuns(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	base, err := name.ParseReference(c.Registry() + "/lab/app:v1")
	check(t, err)
	image, err := remote.Image(base)
	check(t, err)
	if got := outcome(t, c, createPod(t, c, c.PushImage(t, "pushed/"+uniqueName()+":v1", image))); got != "running" {
		t.Errorf("got %q", got)
	}
}

func TestPodReachesTheAPIServerAndExecPassesTheRelay(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	c.NeedKubelet(t)
	pod := createPod(t, c, "lab/app:v1")
	outcome(t, c, pod)
	// busybox has no TLS client that the server accepts, so the server's refusal of plain HTTP is the proof.
	got := c.Kubectl(t, "GET / HTTP/1.0\r\n\r\n", "--kubeconfig", c.Relay(t).Kubeconfig(), "-n", pod.Namespace,
		"exec", "-i", pod.Name, "--", "sh", "-c", "nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT")
	if !strings.Contains(got, "HTTP request to an HTTPS server") {
		t.Errorf("the pod got %q", got)
	}
	config := c.Config()
	config.ServerName = strings.TrimSpace(c.Kubectl(t, "", "-n", pod.Namespace, "exec", pod.Name, "--",
		"sh", "-c", "echo $KUBERNETES_SERVICE_HOST"))
	config.CAData = []byte(c.Kubectl(t, "", "-n", pod.Namespace, "exec", pod.Name, "--",
		"cat", "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"))
	if _, err := kubernetes.NewForConfigOrDie(config).Discovery().ServerVersion(); err != nil {
		t.Errorf("the pod would not trust the server as %s: %v", config.ServerName, err)
	}
}

func TestSimulatedNodesTakeOnlyPlacedPods(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	nodes, place := c.SimulatedNodes(t, 2)
	placed := createPod(t, c, "any", place)
	outcome(t, c, placed)
	if !slices.Contains(nodes, placed.Spec.NodeName) {
		t.Errorf("the placed pod runs on %s, not on one of %v", placed.Spec.NodeName, nodes)
	}
	ordinary := createPod(t, c, "lab/app:v1")
	outcome(t, c, ordinary)
	if slices.Contains(nodes, ordinary.Spec.NodeName) {
		t.Errorf("an ordinary pod runs on %s", ordinary.Spec.NodeName)
	}
}

func TestSimulatedNodesRemoveOnlyTerminatingPods(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	_, place := c.SimulatedNodes(t, 1)
	pod := createPod(t, c, "any", place)
	outcome(t, c, pod)
	config := c.Config()
	config.Impersonate = rest.ImpersonationConfig{UserName: sandbox.KwokUser, Groups: []string{"system:masters"}}
	isRefused := func(dryRun ...string) bool {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), DryRun: dryRun}
		err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, options)
		return err != nil && strings.Contains(err.Error(), "not terminating")
	}
	Eventually(t, "the policy to take effect", func() bool { return isRefused(metav1.DryRunAll) })
	if !isRefused() {
		t.Fatal("kwok may delete a pod that is not terminating")
	}
	pods := c.Client().CoreV1().Pods(pod.Namespace)
	check(t, pods.Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	Eventually(t, "the terminating pod to go", func() bool {
		_, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestKubectlReadsEveryObjectOfItsInput(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	for name, input := range map[string]string{
		"JSON stream": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`,
		"JSON documents": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
---
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`,
		"flow style": `
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}`,
	} {
		if got := c.Kubectl(t, input, "create", "--dry-run=client", "-o", "name", "-f", "-"); got != "configmap/a\nconfigmap/b\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestUserIsConfined(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	namespace := c.Namespace(t)
	config := c.User(t, namespace, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}})
	core := kubernetes.NewForConfigOrDie(c.Relay(t).Route(config)).CoreV1()
	_, err := core.Pods(namespace).List(t.Context(), metav1.ListOptions{})
	check(t, err)
	if _, err := core.Pods("default").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("another namespace: got %v", err)
	}
	if _, err := core.Secrets(namespace).List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("another kind: got %v", err)
	}
}

func TestTokensHaveAudiences(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	token := strings.TrimSpace(c.Kubectl(t, "", "-n", c.Namespace(t), "create", "token", "default", "--audience=landfall"))
	for audience, want := range map[string]bool{"landfall": true, "other": false} {
		review, err := c.Client().AuthenticationV1().TokenReviews().Create(t.Context(), &authenticationv1.TokenReview{
			Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}},
		}, metav1.CreateOptions{})
		check(t, err)
		if review.Status.Authenticated != want {
			t.Errorf("for audience %s: got %+v", audience, review.Status)
		}
	}
}

func TestPrivateCluster(t *testing.T) {
	t.Parallel()
	c := Private(t)

	// The node's address is on loopback, so that even a broken guard sends nothing off the machine.
	nodes, place := c.SimulatedNodes(t, 1)
	pod := createPod(t, c, "any", place)
	outcome(t, c, pod)
	c.Kubectl(t, "", "patch", "node", nodes[0], "--subresource=status", "--type=merge",
		fmt.Sprintf(`--patch={"status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], `+
			`"daemonEndpoints": {"kubeletEndpoint": {"Port": %s}}}}`,
			strings.TrimPrefix(c.Config().Host, "https://127.0.0.1:")))
	_, err := c.Client().CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).Do(t.Context()).Get()
	if err == nil || !strings.Contains(err.Error(), "nowhere.sock") {
		t.Errorf("the API server dialled a node: %v", err)
	}

	c.RestartAPIServer(t)
	_, err = c.Client().CoreV1().Namespaces().Get(t.Context(), pod.Namespace, metav1.GetOptions{})
	check(t, err)

	c.Rebuild(t)
	if _, err := c.Client().CoreV1().Namespaces().Get(t.Context(), pod.Namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after a rebuild: got %v, want not found", err)
	}
}
