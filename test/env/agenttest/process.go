package agenttest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// Process is a program that a test started. The test's end kills it.
type Process struct {
	Cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs a command, with further variables in its environment.
func Start(t testing.TB, env []string, program string, args ...string) *Process {
	t.Helper()
	p := &Process{Cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.Cmd.Env, p.Cmd.Stdout, p.Cmd.Stderr = append(os.Environ(), env...), p, p
	Check(t, p.Cmd.Start())
	go func() {
		_ = p.Cmd.Wait() // the exit code tells
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			output := p.Output()
			t.Logf("the output of %v ends:\n%s", args, output[max(0, len(output)-3000):])
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output returns all that the process has written so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended
	<-p.exited
}

// HasExited reports whether the process has ended.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode(t testing.TB) int {
	t.Helper()
	sandboxtest.Eventually(t, "the process to end", p.HasExited)
	return p.Cmd.ProcessState.ExitCode()
}

// Await returns the first line of output that holds a text.
func (p *Process) Await(t testing.TB, text string) (found string) {
	t.Helper()
	sandboxtest.Eventually(t, "the output "+text, func() bool {
		exited := p.HasExited()
		for found = range strings.Lines(p.Output()) {
			if strings.Contains(found, text) && strings.HasSuffix(found, "\n") {
				return true
			}
		}
		if exited {
			t.Fatalf("the process ended without writing %q", text)
		}
		return false
	})
	return found
}

// Agent is a running landfall agent.
type Agent struct {
	*Process
	URL string
}

// StartAgent runs the binary as the administrator, with its own objects in a namespace, and waits until it listens.
func StartAgent(t testing.TB, cluster *sandboxtest.Cluster, namespace string, env []string, args ...string) *Agent {
	t.Helper()
	args = append([]string{"agent", "--kubeconfig", cluster.Kubeconfig(), "-n", namespace, "--listen", "127.0.0.1:0"}, args...)
	a := &Agent{Process: Start(t, env, sandboxtest.Binary(t), args...)}
	a.URL = a.LoggedURL(t, "listening")
	return a
}

// LoggedURL returns the URL in the log entry with a message.
func (a *Agent) LoggedURL(t testing.TB, message string) string {
	t.Helper()
	var entry struct{ URL string }
	Check(t, json.Unmarshal([]byte(a.Await(t, `"msg":"`+message+`"`)), &entry))
	return entry.URL
}
