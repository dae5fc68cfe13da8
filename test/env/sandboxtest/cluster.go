package sandboxtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

// Cluster is a running cluster. Its methods fail the test rather than return an error.
type Cluster struct {
	cluster *sandbox.Cluster
	client  kubernetes.Interface
	kubelet *semaphore
}

func wrap(cluster *sandbox.Cluster, err error) (*Cluster, error) {
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(cluster.Config())
	return &Cluster{cluster, client, &semaphore{dir: cluster.Dir(), slots: kubeletTestsAtOnce}}, err
}

// Config returns a new copy of the administrator's configuration, with no client-side rate limit.
func (c *Cluster) Config() *rest.Config { return c.cluster.Config() }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.cluster.Kubeconfig() }

// Client returns the administrator's client.
func (c *Cluster) Client() kubernetes.Interface { return c.client }

// Registry returns the registry's host:port. docs/sandbox.md lists what it serves. Call NeedKubelet first.
func (c *Cluster) Registry() string { return c.cluster.Registry() }

// PushImage stores an image under a name such as team/app:v1, and returns the name for pods.
func (c *Cluster) PushImage(t testing.TB, tag string, image v1.Image) string {
	t.Helper()
	reference, err := c.cluster.Push(t.Context(), tag, image)
	check(t, err)
	return reference
}

// Namespace returns a new namespace that is ready for pods. The test's end deletes it, without waiting.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	core, name := c.client.CoreV1(), uniqueName()
	meta := metav1.ObjectMeta{Name: name, Annotations: map[string]string{"sandbox.landfall.dev/test": t.Name()}}
	_, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
	check(t, err)
	t.Cleanup(func() { _ = core.Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{}) })
	Eventually(t, "the default ServiceAccount and root certificate of "+name, func() bool {
		_, noAccount := core.ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		_, noCertificate := core.ConfigMaps(name).Get(t.Context(), "kube-root-ca.crt", metav1.GetOptions{})
		return noAccount == nil && noCertificate == nil
	})
	return name
}

// SimulatedNodes adds n nodes for this test alone. Only the pods given to place land on them, and are ready at once.
func (c *Cluster) SimulatedNodes(t testing.TB, n int) (names []string, place func(*corev1.PodSpec)) {
	t.Helper()
	group := uniqueName()
	t.Cleanup(func() {
		_ = c.client.CoreV1().Nodes().DeleteCollection(context.Background(),
			metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: sandbox.GroupKey + "=" + group})
	})
	names, err := sandbox.AddSimulatedNodes(t.Context(), c.client, group, n, true)
	check(t, err)
	return names, func(spec *corev1.PodSpec) { sandbox.PlaceOn(group, spec) }
}

// Kubectl runs kubectl as the administrator and returns its standard output.
func (c *Cluster) Kubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	// To validate, kubectl fetches the cluster's whole schema, which is built anew after every test's CRD.
	isWrite := func(arg string) bool { return arg == "apply" || arg == "create" || arg == "replace" }
	if slices.Contains(args, "-f") && slices.ContainsFunc(args, isWrite) {
		args = append(slices.Clone(args), "--validate=false")
	}
	// kubectl 1.30 takes YAML in flow style for JSON.
	if strings.HasPrefix(strings.TrimSpace(stdin), "{") && !isJSONStream(stdin) {
		stdin = "---\n" + stdin
	}
	var stderr bytes.Buffer
	cmd := exec.Command(c.cluster.KubectlPath(), args...)
	cache := filepath.Join(c.cluster.Dir(), "kubectl-cache")
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig(), "KUBECACHEDIR="+cache, "GOGC=800") // It soon exits, so it need not collect.
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

func isJSONStream(text string) bool {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// RestartAPIServer kills the API server of a Private cluster, and returns when it is ready again.
func (c *Cluster) RestartAPIServer(t testing.TB) {
	t.Helper()
	check(t, c.cluster.RestartAPIServer(t.Context()))
}

// Rebuild replaces a Private cluster with an empty one that has the same address and administrator's credentials.
func (c *Cluster) Rebuild(t testing.TB) {
	t.Helper()
	check(t, c.cluster.Rebuild(t.Context()))
}

// WriteKubeconfig saves a configuration that authenticates with a token, and returns the file's path.
func WriteKubeconfig(t testing.TB, config *rest.Config) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, sandbox.WriteKubeconfig(path, config))
	return path
}

// uniqueName leaves the test's name out of it, so that no report matches a pattern by naming its namespace.
func uniqueName() string { return "test-" + rand.String(8) }
