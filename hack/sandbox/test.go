package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/landfall-dev/landfall/test/env/sandbox"
	"github.com/landfall-dev/landfall/test/env/toolbox"
)

const slowestTests = "15"

// test runs one tier of the tests under gotestsum, beside the cluster that the tier offers.
// Where $CI is set, the full tier insists on a real kubelet and on no skips.
func test(ctx context.Context, tier string, options sandbox.Options, args []string) (int, error) {
	strict := tier == "full" && os.Getenv("CI") != ""
	switch {
	case tier == "short":
		args = append([]string{"-short"}, args...)
	case tier != "api" && tier != "full":
		return 2, fmt.Errorf("no tier %q: choose short, api or full", tier)
	case strict && !options.Kubelet:
		return 1, errors.New("CI is set, so the tests need a real kubelet, which needs root on a Linux with apt-get")
	}
	if err := os.Setenv(sandbox.TierVariable, tier); err != nil {
		return 1, err
	}
	run, err := newTestRun(ctx, os.Stdout)
	if err != nil {
		return 1, err
	}
	defer run.close()

	var code int
	if tier == "short" {
		code, err = exitCode(ctx, run.command(ctx, args))
	} else {
		code, err = beside(ctx, options, func() *exec.Cmd {
			// Linking takes a tenth of the time, and a third less with few collections. The tests keep the default, since some
			// of them limit memory. The short tier does without, because -exec would keep its results from being cached.
			cmd := run.command(ctx, append([]string{"-exec", "env -u GOGC -u GOMEMLIMIT"}, args...))
			cmd.Env = append(os.Environ(), "GOGC=1000", "GOMEMLIMIT=2GiB")
			return cmd
		})
	}
	if err != nil || code == 130 {
		return code, err
	}
	return code, run.summarize(ctx, strict)
}

// testRun is one run of gotestsum, and the file in which it keeps the events of go test -json.
type testRun struct {
	gotestsum, events string
	out               io.Writer
}

func newTestRun(ctx context.Context, out io.Writer) (*testRun, error) {
	gotestsum, err := toolbox.Path(ctx, "gotestsum")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "landfall-test-")
	return &testRun{gotestsum: gotestsum, events: filepath.Join(dir, "events.json"), out: out}, err
}

func (r *testRun) close() { _ = os.RemoveAll(filepath.Dir(r.events)) }

func (r *testRun) command(ctx context.Context, args []string) *exec.Cmd {
	// gotestsum would list each skipped test, and the lower tiers skip hundreds.
	options := []string{"--jsonfile", r.events, "--format-hide-empty-pkg", "--hide-summary=skipped", "--"}
	cmd := exec.CommandContext(ctx, r.gotestsum, append(options, args...)...)
	cmd.Stdout, cmd.Stderr = r.out, os.Stderr
	// go test passes no signal on to the test programs.
	cmd.SysProcAttr = detached()
	cmd.Cancel = func() error { return interruptSession(cmd.Process) }
	return cmd
}

// summarize prints the slowest tests, and why tests were skipped.
func (r *testRun) summarize(ctx context.Context, forbidSkips bool) error {
	args := []string{"tool", "slowest", "--jsonfile", r.events, "--threshold=1s", "--num=" + slowestTests}
	slowest, err := exec.CommandContext(ctx, r.gotestsum, args...).Output()
	if err != nil {
		return fmt.Errorf("find the slowest tests: %w", err)
	}
	if len(slowest) > 0 {
		fmt.Fprintf(r.out, "\nThe slowest tests:\n%s", slowest)
	}
	skipped, err := readSkips(r.events)
	if err != nil {
		return err
	}
	skipped.print(r.out)
	if forbidSkips {
		return skipped.forbid()
	}
	return nil
}
