package release_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (f *fixture) command(stdin string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), sandboxtest.Binary(f.T), args...)
	cmd.Args = append(cmd.Args, "-n", f.namespace)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+f.sandbox.Kubeconfig(), "TERM=xterm", "NO_COLOR=")
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

// landfall runs the program, and expects an exit code.
func (f *fixture) landfall(code int, stdin string, args ...string) (stdout, stderr string) {
	f.Helper()
	var out, errOut bytes.Buffer
	cmd := f.command(stdin, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		f.Fatalf("landfall %v: %v, want exit code %d\n%s%s", args, err, code, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func TestCommandsExitWithTheDocumentedCodes(t *testing.T) {
	sandboxtest.Slow(t)
	f := newFixture(t)
	nowhere := f.sandbox.Relay(t)
	nowhere.Cut()
	nobody := sandboxtest.WriteKubeconfig(t, f.sandbox.User(t, f.namespace))
	empty := filepath.Join(t.TempDir(), "kubeconfig")
	f.must(os.WriteFile(empty, nil, 0o600))
	unschedulable := deployment("web", 1, "a") + "\n      nodeSelector: {zone: none}"
	for _, test := range []struct {
		code        int
		stdin, args string
		says        string
	}{
		{1, stays, "diff -f - --release shop", "configmap/stays in " + f.namespace + " would be created"},
		{0, stays, "apply -f - --release shop --dry-run=server", "nothing was written"},
		{0, stays, "apply -f - --release shop", "shop revision 1 healthy"},
		{0, stays, "diff -f - --release shop", "no differences"},
		{0, "", "history shop", "healthy"},
		{1, "", "history absent", `no release "absent"`},
		{1, "", "rollback shop", "no good revision"},
		{3, unschedulable, "apply -f - --timeout 10s", "timed out"},
		{2, "", "apply -f - --release shop", "nothing was applied"},
		{2, configMap("a", "port: 80"), "apply -f -", "must be a string"},
		{2, deployment("web", -1, "a"), "apply -f -", "nothing was applied"},
		{2, in("elsewhere", stays), "apply -f -", "but -n says"},
		{2, stays, "apply -f - --rollback-on-failure", "needs --release"},
		{2, stays, "apply -f - --release=", "--release is empty"},
		{2, stays, "apply -f - --release Shop", "cannot name a release"},
		{2, stays, "apply -f - --dry-run=client", "landfall validate"},
		{2, stays, "apply -f - -o yaml", "want json"},
		{2, "", "apply", "-f FILE"},
		{2, "", "apply -f no-such-file.yaml", "no-such-file.yaml"},
		{2, "", "aply", "apply"},
		{4, stays, "apply -f - --kubeconfig " + nowhere.Kubeconfig(), "cannot be reached"},
		{4, stays, "apply -f - --kubeconfig " + nobody, "forbidden"},
		{4, stays, "apply -f - --kubeconfig " + empty, "kubeconfig"},
		{0, stays, "validate -f - --kubeconfig " + nowhere.Kubeconfig(), "1 object, no errors"},
		{0, "", "delete --release shop", "configmap/stays deleted"},
		{0, "", "delete --release shop", "nothing to do"},
		{0, "", "version", "landfall "},
		{0, "", "completion bash", "complete"},
	} {
		stdout, stderr := f.landfall(test.code, test.stdin, strings.Fields(test.args)...)
		f.wantText(stdout+stderr, test.says)
	}
}

func TestAPipelineGetsOneDocumentAndPlainLines(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	args := []string{"apply", "-f", "-", "--release", "shop", "--rollback-on-failure", "--settle=0"}
	f.landfall(0, deployment("web", 1, "lab/app:v1"), args...)
	stdout, stderr := f.landfall(1, deployment("web", 1, badImage), append(args, "-o", "json")...)
	var result rollout.Result
	f.must(json.Unmarshal([]byte(stdout), &result))
	if result.Verdict != rollout.Failed || result.Release != "shop" || result.Revision != 2 ||
		result.Problems[0].Reason != "InvalidImageName" {
		t.Errorf("%+v", result)
	}
	f.wantRolledBack(&result, 1)
	f.wantText(stdout, `"id": "apps/Deployment/`+f.namespace+`/web"`)
	if f.wantText(stderr, "deployment/web configured"); strings.Contains(stderr, "\x1b") {
		t.Errorf("escape sequences in a pipeline: %q", stderr)
	}

	stdout, _ = f.landfall(1, deployment("web", 1, badImage), args...)
	evidence := strings.Index(stdout, "✗ deployment/web failed")
	back := strings.Index(stdout, "↩ rolled shop back to revision 3; healthy")
	if evidence < 0 || back < evidence {
		t.Errorf("want the evidence and then the rollback:\n%s", stdout)
	}
}

func TestATerminalGetsALiveViewThatALogCannotSteer(t *testing.T) {
	for _, noColour := range []string{"", "1"} {
		t.Run("NO_COLOR="+noColour, func(t *testing.T) {
			f := newFixture(t)
			f.sandbox.NeedKubelet(t)
			path := filepath.Join(t.TempDir(), "job.yaml")
			f.must(os.WriteFile(path, []byte(job("migrate", `printf '\033]0;a new title\007 failed\n'; exit 1`, "")), 0o600))
			cmd := f.command("", "apply", "-f", path)
			cmd.Stdin, cmd.Env = nil, append(cmd.Env, "NO_COLOR="+noColour)
			terminal, err := pty.Start(cmd)
			f.must(err)
			output, _ := io.ReadAll(terminal) // the end of a terminal is an error
			f.must(terminal.Close())
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
				t.Fatalf("%v\n%s", err, output)
			}
			f.wantText(string(output), "\x1b[J", "1 created", "a new title")
			if bytes.Contains(output, []byte("\x1b]0;")) || bytes.Contains(output, []byte("\x1b[31m")) != (noColour == "") {
				t.Errorf("%q", output)
			}
		})
	}
}

func TestCtrlCExits130AndFreesTheRelease(t *testing.T) {
	f := newFixture(t)
	cmd := f.command(deployment("web", 1, "a")+"\n      nodeSelector: {zone: none}",
		"apply", "-f", "-", "--release", "shop", "--rollback-on-failure")
	f.must(cmd.Start())
	f.eventually("the write", func() bool { return f.find("deploy/web") != nil })
	f.must(cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("got %v", err)
	}
	f.wantGone("lease/landfall.shop")
	f.wantHistory("1 interrupted")
	f.get("deploy/web")
}
