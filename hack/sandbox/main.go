// Command sandbox starts and stops local clusters. docs/sandbox.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/landfall-dev/landfall/test/env/sandbox"
	"github.com/landfall-dev/landfall/test/env/toolbox"
)

const usage = `Usage:
  sandbox up    [flags]              start a cluster and leave it up
  sandbox down  [--dir DIR]          stop that cluster
  sandbox kubeconfig [--dir DIR]     print the path of that cluster's kubeconfig
  sandbox prometheus [--dir DIR]     start Prometheus in that cluster
  sandbox serve [flags]              run a cluster until interrupted
  sandbox run   [flags] -- COMMAND   run a command beside a new cluster, and exit with its code
  sandbox test  [flags] -- ARGS      run go test, beside a new cluster unless the tier is short
  sandbox tool  NAME                 install a program and print its path

Flags:
`

var (
	errUsage    = errors.New("bad usage")
	errReported = errors.New("failed, and has said why")
)

func main() {
	sandbox.RunIfIsolated()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code, err := dispatch(ctx, os.Args[1:])
	switch {
	case errors.Is(err, errUsage):
		code = 2
	case errors.Is(err, errReported):
		code = 1
	case errors.Is(err, context.Canceled):
		code = 130
	case err != nil:
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		code = max(code, 1)
	}
	stop()
	os.Exit(code)
}

func dispatch(ctx context.Context, args []string) (code int, err error) {
	options := sandbox.WithNodes()
	flags := flag.NewFlagSet("sandbox", flag.ExitOnError)
	flags.StringVar(&options.Dir, "dir", "",
		"state directory, removed at the end (default: in the user's cache; for run and test, a temporary one)")
	flags.StringVar(&options.Version, "kubernetes", "",
		"1.30, 1.34 or 1.37 (default: $LANDFALL_KUBERNETES, else 1.34 with micromamba and 1.37 without)")
	flags.BoolVar(&options.Kubelet, "kubelet", options.Kubelet, "run a real node, which needs root on Linux")
	flags.IntVar(&options.SimulatedNodes, "nodes", -1, "simulated nodes; -1 means three without a kubelet and none with one")
	tier := flags.String("tier", "full", "which tests to run: short, api or full")
	flags.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flags.PrintDefaults()
	}
	var verb string
	if len(args) > 0 {
		verb, args = args[0], args[1:]
	}
	if err := flags.Parse(args); err != nil {
		return 0, err
	}
	if *tier == "api" {
		options.Kubelet = false
	}
	if options.SimulatedNodes < 0 && !options.Kubelet {
		options.SimulatedNodes = sandbox.WithSimulatedNodes().SimulatedNodes
	}
	if options.Dir == "" && verb != "run" && verb != "test" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return 0, err
		}
		options.Dir = filepath.Join(cache, "landfall", "sandbox")
	}
	switch operands := flags.Args(); {
	case verb == "up" && len(operands) == 0:
		return 0, up(ctx, options.Dir, args)
	case verb == "down" && len(operands) == 0:
		return 0, sandbox.Down(ctx, options.Dir)
	case verb == "kubeconfig" && len(operands) == 0:
		cluster, err := sandbox.Attach(options.Dir)
		if err == nil {
			fmt.Println(cluster.Kubeconfig())
		}
		return 0, err
	case verb == "prometheus" && len(operands) == 0:
		return 0, prometheus(ctx, options.Dir)
	case verb == "serve" && len(operands) == 0:
		return 0, serve(ctx, options)
	case verb == "run" && len(operands) > 0:
		return run(ctx, options, operands)
	case verb == "test":
		return test(ctx, *tier, options, operands)
	case verb == "tool" && len(operands) == 1:
		path, err := toolbox.Path(ctx, operands[0])
		if err == nil {
			fmt.Println(path)
		}
		return 0, err
	}
	flags.Usage()
	return 0, errUsage
}

func describe(cluster *sandbox.Cluster) string {
	if cluster.HasKubelet() {
		return fmt.Sprintf("Kubernetes %s is up, with a real kubelet", cluster.Version())
	}
	return fmt.Sprintf("Kubernetes %s is up, with simulated nodes: no container really runs (that needs root on Linux)", cluster.Version())
}
