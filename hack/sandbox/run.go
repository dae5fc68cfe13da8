package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

func run(ctx context.Context, options sandbox.Options, command []string) (int, error) {
	return beside(ctx, options, func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin = os.Stdin
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd
	})
}

// beside runs a command while a cluster is up, and returns its exit code.
func beside(ctx context.Context, options sandbox.Options, command func() *exec.Cmd) (code int, err error) {
	cluster, err := sandbox.Start(ctx, options)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	fmt.Fprintln(os.Stderr, "sandbox:", describe(cluster))

	// The variables go into this process's environment, so that the command itself is also looked up on the new PATH.
	err = errors.Join(
		os.Setenv(sandbox.DirVariable, cluster.Dir()),
		os.Setenv("KUBECONFIG", cluster.Kubeconfig()),
		os.Setenv("PATH", filepath.Dir(cluster.KubectlPath())+string(os.PathListSeparator)+os.Getenv("PATH")))
	if err != nil {
		return 0, err
	}
	return exitCode(ctx, command())
}

// exitCode runs a command, and returns its exit code as a shell would report it.
func exitCode(ctx context.Context, cmd *exec.Cmd) (int, error) {
	cmd.WaitDelay = 10 * time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return 130, nil
	}
	if cmd.ProcessState == nil {
		return 127, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
