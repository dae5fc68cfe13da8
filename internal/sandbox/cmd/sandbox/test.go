package main

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/landfall-dev/landfall/internal/sandbox"
)

// test runs go test beside one shared cluster. Where $CI is set, it insists on a real kubelet and on no skips.
func test(ctx context.Context, options sandbox.Options, args []string) (int, error) {
	strict := os.Getenv("CI") != ""
	if strict && !options.Kubelet {
		return 1, errors.New("CI is set, so the tests need a real kubelet, which needs root on a Linux with apt-get")
	}
	report := newReport(os.Stdout)
	code, err := beside(ctx, options, func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, "go", append([]string{"test", "-json"}, args...)...)
		cmd.Stdout, cmd.Stderr = report, os.Stderr
		// go test passes no signal on to the test programs.
		cmd.SysProcAttr = detached()
		cmd.Cancel = func() error { return interruptSession(cmd.Process) }
		return cmd
	})
	if err != nil || code == 130 {
		return code, err
	}
	return code, report.finish(strict)
}
