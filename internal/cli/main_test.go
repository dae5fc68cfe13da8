package cli_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// shell runs the built program in a namespace of its own.
type shell struct {
	*testing.T
	sandbox               *sandboxtest.Cluster
	namespace, kubeconfig string
}

func newShell(t *testing.T) shell {
	sandbox := sandboxtest.Shared(t)
	return shell{T: t, sandbox: sandbox, namespace: sandbox.Namespace(t), kubeconfig: sandbox.Kubeconfig()}
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), sandboxtest.Binary(s), append([]string{"-n", s.namespace}, args...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.kubeconfig)
	return cmd
}

// expect checks the exit code, and a pattern against standard output followed by standard error.
// It returns standard output.
func (s shell) expect(code int, pattern, words string, more ...string) string {
	s.Helper()
	var stdout, stderr strings.Builder
	cmd := s.command(append(strings.Fields(words), more...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("typed in\n"), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?s)"+pattern).MatchString(stdout.String()+stderr.String()) {
		s.Errorf("%s: %v; want exit %d and %q\n%s%s", words, err, code, pattern, &stdout, &stderr)
	}
	return stdout.String()
}

func (s shell) kubectl(words string, more ...string) string {
	s.Helper()
	return s.sandbox.Kubectl(s, "", append(append([]string{"-n", s.namespace}, strings.Fields(words)...), more...)...)
}
