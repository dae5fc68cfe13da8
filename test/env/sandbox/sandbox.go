// Package sandbox runs a real Kubernetes cluster on this machine, for the demo, the tests and the benchmarks.
// docs/sandbox.md describes it.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

// DirVariable is the environment variable that names the state directory of a running cluster.
const DirVariable = "LANDFALL_SANDBOX"

// TierVariable is the environment variable that, set to "api", keeps the tests to what make test-api offers.
const TierVariable = "LANDFALL_TIER"

// Options describe a cluster. The zero value is a control plane without nodes.
type Options struct {
	// Dir holds the cluster's state until Stop removes it. The default is a new temporary directory.
	Dir string
	// Version is 1.30, 1.34 or 1.37. The default is toolbox.KubernetesVersion's.
	Version string
	// Kubelet adds a real node and a registry. The program must call RunIfIsolated first thing.
	Kubelet bool
	// SimulatedNodes is the number of untainted kwok nodes.
	SimulatedNodes int
}

// WithNodes returns the options for a cluster that runs pods: on a real kubelet if it can, else on simulated nodes.
func WithNodes() Options {
	if kubeletPossible() {
		return Options{Kubelet: true}
	}
	return WithSimulatedNodes()
}

// WithSimulatedNodes returns the options for a cluster that any user can start. Its pods are ready, but do not run.
func WithSimulatedNodes() Options { return Options{SimulatedNodes: 3} }

func kubeletPossible() bool {
	return runtime.GOOS == "linux" && os.Geteuid() == 0 && toolbox.HasRuntime()
}

// state is what other processes need in order to use a cluster.
type state struct {
	Dir       string
	Version   string
	Server    string
	Token     string
	Authority []byte
	Registry  string // empty without a kubelet
	Programs  programs
}

// Cluster is a running cluster.
type Cluster struct {
	state state

	mu       sync.Mutex
	stateDir *stateDir     // nil if another process owns the cluster
	plane    *controlPlane // nil if it runs in the isolated process
	isolated *process
}

// Start installs what is missing, and returns once the cluster is ready. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Kubelet && !kubeletPossible() {
		return nil, errors.New("a real kubelet needs root on a Linux with apt-get")
	}
	version, err := toolbox.KubernetesVersion(options.Version)
	if err != nil {
		return nil, err
	}
	dir, err := claim(options.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{stateDir: dir, state: state{Dir: dir.path, Version: version}}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	c.state.Programs, err = findPrograms(ctx, c.state.Version, options.Kubelet)
	if err != nil {
		return err
	}
	if err := c.state.createCredentials(); err != nil {
		return err
	}
	if options.Kubelet {
		c.isolated, err = startIsolated(ctx, &c.state)
	} else {
		c.plane, err = loopbackControlPlane(&c.state)
		if err == nil {
			err = c.plane.start(ctx)
		}
	}
	if err != nil {
		return err
	}
	client, err := c.state.client()
	if err != nil {
		return err
	}
	if _, err := AddSimulatedNodes(ctx, client, "simulated", options.SimulatedNodes, false); err != nil {
		return err
	}
	if err := WriteKubeconfig(c.Kubeconfig(), c.Config()); err != nil {
		return err
	}
	encoded, err := json.Marshal(c.state)
	if err != nil {
		return err
	}
	// Renamed into place, because its presence tells other processes that the cluster is ready.
	if err := os.WriteFile(c.state.path("state.tmp"), encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(c.state.path("state.tmp"), c.state.path(stateFile))
}

// Attach returns the cluster that another process runs in dir. Stopping it does nothing.
func Attach(dir string) (*Cluster, error) {
	encoded, err := os.ReadFile(filepath.Join(dir, stateFile))
	if err != nil || !owned(dir) {
		return nil, fmt.Errorf("no sandbox is up in %s", dir)
	}
	c := &Cluster{}
	if err := json.Unmarshal(encoded, &c.state); err != nil {
		return nil, fmt.Errorf("read the sandbox in %s: %w", dir, err)
	}
	return c, nil
}

// Stop ends every process of the cluster and removes its state. A second call does nothing.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stateDir == nil {
		return nil
	}
	if c.plane != nil {
		c.plane.stop()
	}
	if c.isolated != nil {
		stopIsolated(c.isolated, c.state.Dir)
	}
	dir := c.stateDir
	c.stateDir, c.plane, c.isolated = nil, nil, nil
	return dir.remove()
}

// RestartAPIServer kills the API server and starts it again on the same data.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	return c.disrupt(ctx, (*controlPlane).restartAPIServer)
}

// Rebuild replaces the cluster with an empty one that has the same address and credentials.
func (c *Cluster) Rebuild(ctx context.Context) error { return c.disrupt(ctx, (*controlPlane).rebuild) }

func (c *Cluster) disrupt(ctx context.Context, how func(*controlPlane, context.Context) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plane == nil {
		return errors.New("only a running cluster that this process started without a kubelet can be restarted")
	}
	return how(c.plane, ctx)
}

// Dir returns the state directory. Each program's log is under log/.
func (c *Cluster) Dir() string { return c.state.Dir }

// Version returns the minor version of Kubernetes, such as 1.34.
func (c *Cluster) Version() string { return c.state.Version }

// HasKubelet reports whether pods really run.
func (c *Cluster) HasKubelet() bool { return c.state.Registry != "" }

// Registry returns the registry's host:port, the same for this machine and the node. It is empty without a kubelet.
func (c *Cluster) Registry() string { return c.state.Registry }

// Config returns a new copy of the administrator's configuration, with no client-side rate limit.
func (c *Cluster) Config() *rest.Config { return c.state.config() }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.state.path("kubeconfig") }

// KubectlPath returns the path of a kubectl of the cluster's version.
func (c *Cluster) KubectlPath() string { return filepath.Join(c.state.Programs.Kubernetes, "kubectl") }

func (s *state) path(elements ...string) string {
	return filepath.Join(s.Dir, filepath.Join(elements...))
}

func (s *state) config() *rest.Config {
	return &rest.Config{
		Host: s.Server, BearerToken: s.Token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: s.Authority},
	}
}

func (s *state) client() (kubernetes.Interface, error) { return kubernetes.NewForConfig(s.config()) }
