package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

// up leaves "sandbox serve" running in a session of its own, unless dir has a cluster already.
func up(ctx context.Context, dir string, flags []string) error {
	cluster, err := sandbox.Attach(dir)
	if err != nil {
		if err := startServer(ctx, flags); err != nil {
			return err
		}
		cluster, err = sandbox.Attach(dir)
		if err != nil {
			return err
		}
	}
	fmt.Printf("%s. To use it:\n\n  export KUBECONFIG=%q %s=%q\n  export PATH=%q:\"$PATH\"\n\n",
		describe(cluster), cluster.Kubeconfig(), sandbox.DirVariable, cluster.Dir(), filepath.Dir(cluster.KubectlPath()))
	if cluster.HasKubelet() {
		fmt.Printf("The node has the images lab/app and lab/web, each as :v1, :v2 and :v3, and pulls others only from %s.\n", cluster.Registry())
	}
	return nil
}

func prometheus(ctx context.Context, dir string) error {
	cluster, err := sandbox.Attach(dir)
	if err != nil {
		return err
	}
	if err := cluster.StartPrometheus(ctx); err != nil {
		return err
	}
	fmt.Printf("Prometheus is up at %s. To query it:\n\n  kubectl get --raw '%s/api/v1/query?query=up'\n",
		sandbox.PrometheusURL, sandbox.PrometheusPath)
	return nil
}

// startServer shows the server's messages until it has announced the cluster, or has failed.
func startServer(ctx context.Context, flags []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server := exec.Command(self, append([]string{"serve"}, flags...)...)
	server.SysProcAttr = detached()
	// MultiWriter makes exec copy through a pipe, so that the server does not keep this process's standard error open.
	server.Stderr = io.MultiWriter(os.Stderr)
	announcement, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = server.Process.Signal(syscall.SIGTERM) })()
	if _, err := bufio.NewReader(announcement).ReadString('\n'); err == nil && ctx.Err() == nil {
		return nil
	}
	_ = server.Wait()
	return cmp.Or(ctx.Err(), errReported)
}

func serve(ctx context.Context, options sandbox.Options) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // "up" may have exited and closed the pipes
	cluster, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	fmt.Printf("%s. Its kubeconfig is %s\n", describe(cluster), cluster.Kubeconfig())
	<-ctx.Done()
	return cluster.Stop()
}
