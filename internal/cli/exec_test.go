//go:build !windows

package cli_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestExecAndLogs(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.sandbox.NeedKubelet(t)
	s.kubectl("run web --image lab/app:v1 -- sh -c", `printf 'a\033]0;title\007b\n'; trap exit TERM; sleep 3600 & wait`)
	s.expect(0, "", "wait pod/web --settle 0")

	s.expect(0, "^typed in\nnoise\n$", "exec -i web -- sh -c", "cat; echo noise >&2")
	s.expect(42, "^$", "exec pod web -- sh -c", "cat; exit 42")
	s.expect(0, "-t is ignored", "exec -it web -- true")
	s.expect(1, "not found", "exec none -- true")
	s.expect(2, "then the command", "exec web true")
	s.expect(0, "^a\033]0;title\007b\n$", "logs web")

	t.Run("logs cannot steer a terminal", func(t *testing.T) {
		cmd := s.command("logs", "web")
		cmd.Env = append(cmd.Env, "TERM=xterm")
		screen := sandboxtest.Must(pty.Start(cmd))(t)
		shown, _ := io.ReadAll(screen) // it ends in an error when the program does
		if err := cmd.Wait(); err != nil || string(shown) != "ab\r\n" {
			t.Errorf("got %q, %v", shown, err)
		}
	})

	t.Run("a terminal is resized and then restored", func(t *testing.T) {
		cmd := s.command("exec", "-it", "web", "--", "sh", "-c",
			`await() { until [ "$(stty size 2>&1)" = "$1" ]; do sleep 0.1; done; }; `+
				`await "30 100"; echo sized; await "50 120"; read code; exit $code`)
		screen := sandboxtest.Must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100}))(t)
		if line, err := bufio.NewReader(screen).ReadString('\n'); !strings.Contains(line, "sized") {
			t.Fatalf("got %q, %v", line, err)
		}
		raw := sandboxtest.Must(term.GetState(int(screen.Fd())))(t)
		if err := pty.Setsize(screen, &pty.Winsize{Rows: 50, Cols: 120}); err != nil {
			t.Fatal(err)
		}
		sandboxtest.Must(screen.WriteString("7\r"))(t)
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("got %v, want exit 7", err)
		}
		if *sandboxtest.Must(term.GetState(int(screen.Fd())))(t) == *raw {
			t.Error("the terminal is left raw")
		}
	})

	t.Run("a lost connection is 255", func(t *testing.T) {
		relay, distant := s.sandbox.Relay(t), s
		distant.kubeconfig = relay.Kubeconfig()
		cmd := distant.command("exec", "web", "--", "sh", "-c", "echo started; sleep 3600")
		output := sandboxtest.Must(cmd.StdoutPipe())(t)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		sandboxtest.Must(bufio.NewReader(output).ReadString('\n'))(t)
		relay.Cut()
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 255 {
			t.Errorf("got %v, want exit 255", err)
		}
	})
}
