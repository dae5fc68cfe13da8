package limits

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const capKiB = 768 << 10

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// capped returns the arguments for sh to run the program under RLIMIT_DATA, which counts all of Go's heap.
func capped(t *testing.T, args ...string) []string {
	return append([]string{"-c", "ulimit -d " + strconv.Itoa(capKiB) + ` && exec "$@"`, "sh", sandboxtest.Binary(t)}, args...)
}

// ends runs the program in a folder, and checks its exit code and its words.
func ends(t *testing.T, dir string, stdin io.Reader, code int, want string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", capped(t, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Env = dir, stdin, append(os.Environ(), "KUBECONFIG="+sandboxtest.Shared(t).Kubeconfig())
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), want) {
		t.Errorf("got %v, want exit code %d and %q, in:\n%.600s", cmd.ProcessState, code, want, out)
	}
	checkPeak(t, cmd.ProcessState)
}

// start runs a command that goes on after it has refused something.
func start(t *testing.T, args ...string) *agenttest.Process {
	env := []string{"KUBECONFIG=" + sandboxtest.Shared(t).Kubeconfig(), "XDG_CONFIG_HOME=" + t.TempDir()}
	return agenttest.Start(t, env, "sh", capped(t, args...)...)
}

func stop(t *testing.T, process *agenttest.Process) {
	t.Helper()
	if process.HasExited() {
		t.Errorf("the program ended: %v", process.Cmd.ProcessState)
	}
	process.Kill()
	checkPeak(t, process.Cmd.ProcessState)
}

// The kernel lets the one allocation pass that crosses the limit, if its addresses were reserved before.
func checkPeak(t *testing.T, state *os.ProcessState) {
	t.Helper()
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	t.Logf("peak: %d MiB", peak>>10)
	if peak > capKiB {
		t.Errorf("the program went past its cap of %d MiB", capKiB>>10)
	}
}

// repeating is a text without end.
type repeating struct {
	text string
	at   int
}

func endless(text string) io.Reader { return &repeating{text: strings.Repeat(text, 1+4096/len(text))} }

func (r *repeating) Read(buffer []byte) (int, error) {
	n := copy(buffer, r.text[r.at:])
	r.at = (r.at + n) % len(r.text)
	return n, nil
}

// long is a head, a text many times, and a tail, made as it is read: a child's peak memory starts at its parent's.
func long(head, text string, times int, tail string) io.Reader {
	return io.MultiReader(strings.NewReader(head), io.LimitReader(endless(text), int64(len(text)*times)), strings.NewReader(tail))
}

// folder holds the files, and one named huge: 4 GiB that take no room on disk.
func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	check(t, os.WriteFile(filepath.Join(dir, "huge"), nil, 0o644))
	check(t, os.Truncate(filepath.Join(dir, "huge"), 4<<30))
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
