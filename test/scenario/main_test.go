package scenario

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) {
	// These tests wait for the kubelet, not for a core.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	sandboxtest.Main(m)
}

var exitCodes = map[rollout.Verdict]int{rollout.Healthy: 0, rollout.Failed: 1, rollout.Timeout: 3}

// stage is one test's namespace, and the identity that landfall runs as.
type stage struct {
	*testing.T
	cluster               *sandboxtest.Cluster
	namespace, kubeconfig string
}

func newStage(t *testing.T) *stage {
	t.Helper()
	t.Parallel()
	return stageOn(t, sandboxtest.Shared(t))
}

func newKubeletStage(t *testing.T) *stage {
	t.Helper()
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	cluster.NeedKubelet(t)
	return stageOn(t, cluster)
}

func stageOn(t *testing.T, cluster *sandboxtest.Cluster) *stage {
	t.Helper()
	return &stage{T: t, cluster: cluster, namespace: cluster.Namespace(t), kubeconfig: cluster.Kubeconfig()}
}

func (s *stage) kubectl(stdin string, args ...string) string {
	s.Helper()
	return s.cluster.Kubectl(s, stdin, append([]string{"-n", s.namespace}, args...)...)
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// run is one landfall process.
type run struct {
	*stage
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

func (s *stage) start(stdin string, args ...string) *run {
	s.Helper()
	r := &run{stage: s, ended: make(chan struct{})}
	r.cmd = exec.CommandContext(s.Context(), sandboxtest.Binary(s), append([]string{"-n", s.namespace}, args...)...)
	r.cmd.Env = append(os.Environ(), "KUBECONFIG="+s.kubeconfig)
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = strings.NewReader(stdin), &r.stdout, &r.stderr
	if err := r.cmd.Start(); err != nil {
		s.Fatal(err)
	}
	go func() {
		_ = r.cmd.Wait() // the exit code is read from ProcessState
		close(r.ended)
	}()
	s.Cleanup(func() {
		<-r.ended
		if s.Failed() || testing.Verbose() {
			s.Logf("landfall %s\n%s%s", strings.Join(args, " "), &r.stderr, &r.stdout)
		}
	})
	return r
}

// apply's timeout only keeps a wrong wait from lasting: later flags override it.
func (s *stage) apply(manifests string, flags ...string) *run {
	s.Helper()
	return s.start(manifests, append([]string{"apply", "-f", "-", "--timeout=7m"}, flags...)...)
}

func (s *stage) wait(args ...string) *run {
	s.Helper()
	return s.start("", append([]string{"wait", "--timeout=7m"}, args...)...)
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("(?is)" + pattern).MatchString(text)
}

// shows waits for a line of progress, which must come while the process is still running.
func (r *run) shows(pattern string) *run {
	r.Helper()
	sandboxtest.Eventually(r, "progress that matches "+pattern, func() bool {
		select {
		case <-r.ended:
			r.Fatalf("ended while it should be showing %q", pattern)
		default:
		}
		return matches(pattern, r.stderr.String())
	})
	return r
}

func (r *run) exits(want int) *run {
	r.Helper()
	<-r.ended
	if got := r.cmd.ProcessState.ExitCode(); got != want {
		r.Fatalf("exit code %d, want %d", got, want)
	}
	return r
}

func (r *run) reports(pattern string) *run {
	r.Helper()
	if !matches(pattern, r.stdout.String()) {
		r.Errorf("the report does not match %q", pattern)
	}
	return r
}

func (r *run) said(pattern string) *run {
	r.Helper()
	if !matches(pattern, r.stderr.String()) {
		r.Errorf("standard error does not match %q", pattern)
	}
	return r
}

func (r *run) result() rollout.Result {
	r.Helper()
	var result rollout.Result
	if err := json.Unmarshal([]byte(r.stdout.String()), &result); err != nil {
		r.Fatalf("read the result: %v", err)
	}
	return result
}

// deployment returns a manifest of one replica. The other arguments are further fields, in YAML's flow style.
func deployment(name, podFields, containerFields string) string {
	return `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ` + name + `}
spec:
  selector: {matchLabels: {app: ` + name + `}}
  template:
    metadata: {labels: {app: ` + name + `}}
    spec: {terminationGracePeriodSeconds: 1, dnsPolicy: Default,
      containers: [{name: app, image: "lab/app:v2", ` + containerFields + `}], ` + podFields + `}
`
}

func shell(script string) string { return "command: [sh, -c, '" + script + "']" }
