package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/landfall-dev/landfall/internal/sandbox"
)

// up leaves "sandbox serve" running in a session of its own, unless dir has a cluster already.
func up(ctx context.Context, dir string, flags []string) error {
	cluster, err := sandbox.Attach(dir)
	if err != nil {
		if err := startServer(ctx, flags); err != nil {
			return err
		}
		if cluster, err = sandbox.Attach(dir); err != nil {
			return err
		}
	}
	fmt.Printf("%s. To use it:\n\n  export KUBECONFIG=%q %s=%q\n  export PATH=%q:\"$PATH\"\n\n",
		describe(cluster), cluster.Kubeconfig(), sandbox.DirVariable, cluster.Dir(), filepath.Dir(cluster.KubectlPath()))
	if cluster.HasKubelet() {
		fmt.Printf("The node has the images lab/app:v1, :v2 and :v3, and pulls others only from %s.\n", cluster.Registry())
	}
	return nil
}

// startServer shows the server's messages until it closes its standard error: when it is ready, or has failed.
func startServer(ctx context.Context, flags []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(self, append([]string{"serve"}, flags...)...)
	server.SysProcAttr = detached()
	messages, err := server.StderrPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = server.Process.Signal(syscall.SIGTERM) })()
	_, err = io.Copy(os.Stderr, messages)
	if ctx.Err() != nil {
		_ = server.Wait()
	}
	return errors.Join(err, ctx.Err())
}

func serve(ctx context.Context, options sandbox.Options) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // "up" may be gone
	cluster, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	fmt.Printf("%s. Its kubeconfig is %s\n", describe(cluster), cluster.Kubeconfig())
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		_ = os.Stderr.Close()
	}
	<-ctx.Done()
	return cluster.Stop()
}
