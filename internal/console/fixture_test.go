package console

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	password = "correct-horse-4711"
	markup   = `<img src=x onerror=document.title=1><script>document.title=1</script>`
)

// fixture is a namespace of its own, and the programs that a test runs in it.
type fixture struct {
	*testing.T
	cluster   *sandboxtest.Cluster
	namespace string
}

func newFixture(t *testing.T) *fixture {
	cluster := sandboxtest.Shared(t)
	return &fixture{t, cluster, cluster.Namespace(t)}
}

func (f *fixture) file(name, content string) string {
	path := filepath.Join(f.TempDir(), name)
	agenttest.Check(f, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f *fixture) kubectl(stdin string, args ...string) string {
	f.Helper()
	return f.cluster.Kubectl(f.T, stdin, append([]string{"-n", f.namespace}, args...)...)
}

func (f *fixture) run(program string, args ...string) {
	f.Helper()
	out, err := exec.Command(program, append(args, "-n", f.namespace, "--kubeconfig", f.cluster.Kubeconfig())...).CombinedOutput()
	if err != nil {
		f.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}

func (f *fixture) apply(release, manifests string) {
	f.Helper()
	f.run(sandboxtest.Binary(f), "apply", "--release", release, "--wait=false", "-f", f.file("app.yaml", manifests))
}

func (f *fixture) helmInstall(release, manifests string, env ...string) {
	f.Helper()
	chart := filepath.Dir(f.file("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"))
	agenttest.Check(f, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	agenttest.Check(f, os.WriteFile(filepath.Join(chart, "templates", "app.yaml"), []byte(manifests), 0o600))
	f.run("env", append(env, sandboxtest.Tool(f, "helm4"), "install", "--disable-openapi-validation", release, chart)...)
}

// user returns a new account that may do what the verbs say to the resources, in the namespace.
func (f *fixture) user(verbs, resources string) string {
	config := f.cluster.User(f, f.namespace, rbacv1.PolicyRule{
		APIGroups: []string{"", "*"}, Verbs: strings.Fields(verbs), Resources: strings.Fields(resources),
	})
	reviews := sandboxtest.Must(kubernetes.NewForConfig(config))(f).AuthenticationV1().SelfSubjectReviews()
	review := sandboxtest.Must(reviews.Create(f.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}))(f)
	name := review.Status.UserInfo.Username
	return name[strings.LastIndex(name, ":")+1:]
}

func (f *fixture) token(account string) string {
	return agenttest.Account{Namespace: f.namespace, Name: account}.TokenFor(f, f.cluster, access.DefaultAudience)
}

// server is a running landfall agent or landfall ui.
type server struct {
	*fixture
	process *agenttest.Process
	// url is the first that it printed, and base its scheme and host.
	url, base string
	temp      string
}

var printedURL = regexp.MustCompile(`(https?://127\.0\.0\.1:\d+)[^\s"]*`)

func (f *fixture) serve(kubeconfig string, args ...string) *server {
	f.Helper()
	s := &server{fixture: f, temp: f.TempDir()}
	s.process = agenttest.Start(f, []string{"TMPDIR=" + s.temp}, sandboxtest.Binary(f),
		append(args, "--kubeconfig", kubeconfig, "-n", f.namespace)...)
	found := printedURL.FindStringSubmatch(s.process.Await(f, "://127.0.0.1:"))
	s.url, s.base = found[0], found[1]
	return s
}

func (f *fixture) agent(kubeconfig string, args ...string) *server {
	return f.serve(kubeconfig, append([]string{"agent", "--listen", "127.0.0.1:0", "--state", f.TempDir()}, args...)...)
}

func (s *server) release(name string) string { return "/releases/" + s.namespace + "/" + name }

// app is a Deployment that prints markup and its Secret, and exits at once if it is told to.
func app(version string, replicas int) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: %[1]s}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: None, selector: {app: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {note: '%[2]s'}
spec:
  replicas: %[4]d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
      - name: app
        image: lab/app:%[3]s
        envFrom: [{secretRef: {name: db}}]
        command: [sh, -c,
          'echo "%[2]s"; echo "password is $password"; [ -z "$BREAK" ] || { echo "FATAL: told to $BREAK"; exit 3; }; exec sleep 3600']
`, password, markup, version, replicas)
}
