package graph_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const password = "hunter2-sentinel"

var shop = graph.Ref{Name: "shop"}

// fixture is one test's namespace.
type fixture struct {
	testing.TB
	sandbox   *sandboxtest.Cluster
	namespace string
	cluster   *kube.Cluster
	// driver is $HELM_DRIVER.
	driver string
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	f := &fixture{TB: t, sandbox: sandboxtest.Shared(t)}
	f.namespace = f.sandbox.Namespace(t)
	f.cluster = f.connect(f.sandbox.Config())
	return f
}

func (f *fixture) connect(config *rest.Config) *kube.Cluster {
	f.Helper()
	cluster, err := kube.Connect(config)
	f.must(err)
	f.Cleanup(cluster.Close)
	return cluster.InNamespace(f.namespace)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) kubectl(stdin string, args ...string) string {
	f.Helper()
	return f.sandbox.Kubectl(f, stdin, append([]string{"-n", f.namespace}, args...)...)
}

func (f *fixture) command(program string, args ...string) *exec.Cmd {
	if args[0] == "install" || args[0] == "upgrade" { // the cluster's schema is built anew after every test's CRD
		args = append(args, "--disable-openapi-validation")
	}
	cmd := exec.CommandContext(f.Context(), program, append(args, "-n", f.namespace)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+f.sandbox.Kubeconfig(), "HOME="+f.TempDir(), "HELM_DRIVER="+f.driver)
	return cmd
}

// run returns what a program prints on both streams, and its exit code.
func (f *fixture) run(program string, args ...string) (string, int) {
	f.Helper()
	cmd := f.command(program, args...)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		f.must(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

func (f *fixture) helm(tool string, args ...string) {
	f.Helper()
	if output, code := f.run(sandboxtest.Tool(f, tool), args...); code != 0 {
		f.Fatalf("%s %v: %s", tool, args, output)
	}
}

// chart makes a chart of one template.
func (f *fixture) chart(template string) string {
	dir := f.TempDir()
	f.must(os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	f.must(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: small, version: 0.1.0}"), 0o600))
	f.must(os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(template), 0o600))
	return dir
}

func (f *fixture) install(name, template string, args ...string) {
	f.Helper()
	f.helm("helm3", append([]string{"upgrade", "--install", name, f.chart(template)}, args...)...)
}

var definingGadgets sync.Mutex

// defineGadgets installs the chart's CRD. Helm waits only until it is established, and discovery can lag behind that.
func (f *fixture) defineGadgets() {
	f.Helper()
	definingGadgets.Lock()
	defer definingGadgets.Unlock()
	f.kubectl("", "apply", "--server-side", "-f", "testdata/shop/crds")
	sandboxtest.Eventually(f, "discovery to list gadgets", func() bool {
		_, lists, _ := f.sandbox.Client().Discovery().ServerGroupsAndResources() // another group may be failing
		return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == "graph.example.com/v1" &&
				slices.ContainsFunc(list.APIResources, func(resource metav1.APIResource) bool { return resource.Name == "gadgets" })
		})
	})
}

// installShop returns the release's second namespace.
func (f *fixture) installShop(tool string) string {
	f.Helper()
	f.sandbox.NeedKubelet(f)
	other := f.sandbox.Namespace(f)
	f.Cleanup(func() {
		_ = f.cluster.REST().Delete().AbsPath("/apis/rbac.authorization.k8s.io/v1/clusterroles", f.namespace).Do(context.Background())
	})
	f.defineGadgets()
	f.helm(tool, "install", "shop", "testdata/shop", "--skip-crds", "--set", "otherNamespace="+other+",password="+password)
	return other
}

// apply makes a revision of a Landfall release, and does not follow it.
func (f *fixture) apply(name, text string) {
	f.Helper()
	objects, err := manifest.Parse("test", []byte(text))
	f.must(err)
	_, err = release.Apply(f.Context(), f.cluster, objects, release.Options{Name: name, Policy: rollout.Policy{NoWait: true}})
	f.must(err)
}

func (f *fixture) status(options graph.Options) *graph.Graph {
	f.Helper()
	g, err := graph.Release(f.Context(), f.cluster, shop, options)
	f.must(err)
	return g
}

// watch follows the release shop, and returns a function that waits for a graph.
func (f *fixture) watch(options graph.Options) func(what string, holds func(*graph.Graph) bool) *graph.Graph {
	var latest atomic.Pointer[graph.Graph]
	ended, cluster := make(chan error, 1), f.cluster
	go func() {
		ended <- graph.WatchRelease(f.Context(), cluster, shop, options, func(g *graph.Graph) error { latest.Store(g); return nil })
		close(ended)
	}()
	f.Cleanup(func() { <-ended })
	return func(what string, holds func(*graph.Graph) bool) *graph.Graph {
		f.Helper()
		for limit := time.After(5 * time.Minute); ; {
			if g := latest.Load(); g != nil && holds(g) {
				return g
			}
			select {
			case err := <-ended:
				f.Fatalf("the watch ended before %s: %v", what, err)
			case <-limit:
				f.Fatalf("gave up waiting for %s: %s", what, asJSON(latest.Load()))
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
}

func verdictIs(verdict rollout.Verdict) func(*graph.Graph) bool {
	return func(g *graph.Graph) bool { return g.Verdict == verdict }
}

func (f *fixture) same(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) keepsSecret(value any) {
	f.Helper()
	if text := asJSON(value); strings.Contains(text, "sentinel") || strings.Contains(text, "aHVudGVyMi") {
		f.Errorf("a secret is shown: %s", text)
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it holds nothing that JSON cannot
	return string(text)
}

// nameOf replaces the names that controllers make up.
func nameOf(id manifest.ID) string {
	if prefix, _, generated := strings.Cut(id.Short(), "-"); generated && (id.Kind == "Pod" || id.Kind == "ReplicaSet") {
		return prefix + "-*"
	}
	return id.Short()
}

func nodes(g *graph.Graph, origin graph.Origin) []string {
	var found []string
	for _, n := range g.Objects {
		if n.Origin == origin {
			found = append(found, nameOf(n.ID)+" "+string(n.Health))
		}
	}
	return found
}

func nodeOf(g *graph.Graph, name string) graph.Node {
	if i := slices.IndexFunc(g.Objects, func(n graph.Node) bool { return n.ID.Short() == name }); i >= 0 {
		return g.Objects[i]
	}
	return graph.Node{}
}

func edges(g *graph.Graph) []string {
	var found []string
	for _, edge := range g.Edges {
		found = append(found, nameOf(edge.From)+" "+string(edge.Type)+" "+nameOf(edge.To))
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func problems(g *graph.Graph) []string {
	var found []string
	for _, problem := range g.Problems {
		found = append(found, string(problem.Severity)+" "+nameOf(problem.Object)+" "+problem.Reason)
	}
	return found
}

func drifts(g *graph.Graph) []string {
	var found []string
	for _, d := range g.Drift {
		parts := []string{d.Object.Short(), d.Path, string(d.Type), string(d.Manifest), string(d.Live), d.By}
		found = append(found, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	return found
}

func configMap(name string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

// deployment runs one busybox container, whose further fields and those of the pod are given in flow style.
func deployment(name, replicas, container, pod string) string {
	return strings.NewReplacer("NAME", name, "REPLICAS", replicas, "CONTAINER", container, "POD", pod).Replace(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  replicas: REPLICAS
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: app, image: "lab/app:v1", CONTAINER}], POD}
`)
}

const (
	sleeps  = `command: [sleep, "3600"]`
	crashes = `command: [sh, -c, "echo no way; exit 3"]`
	service = "---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {clusterIP: None, selector: {app: web}}\n"
)
