package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/landfall-dev/landfall/test/env/relay"
)

// A cluster with a kubelet runs in a second copy of this program, inside new network, mount and PID namespaces.
// When that copy dies, for whatever reason, the kernel ends every container and drops every mount and interface.
// The only ways in are two loopback listeners that it inherits.
const (
	stageVariable = "LANDFALL_SANDBOX_STAGE"
	isolatedFile  = "isolated.json"
	readyFile     = "isolated.ready"
	apiFD         = 3
	registryFD    = 4
)

// childAttributes gives a child its own process group. A terminal's Ctrl-C then reaches only the parent, which stops
// its children in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// hurry puts a process ahead of others for the CPU, until restore is called. That takes root, and otherwise does nothing.
func (p *process) hurry() (restore func()) {
	// Linux keeps a priority for each thread, and the process's own group covers them all.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, p.cmd.Process.Pid, -15)
	return func() { _ = syscall.Setpriority(syscall.PRIO_PGRP, p.cmd.Process.Pid, 0) }
}

// startIsolated sets s.Server and s.Registry. It may return a process to kill along with an error.
func startIsolated(ctx context.Context, s *state) (*process, error) {
	if err := createCgroups(s.Dir); err != nil {
		return nil, err
	}
	cmd := s.command("/proc/self/exe")
	cmd.Args[0] = "sandbox-init"
	cmd.Env = append(cmd.Env, stageVariable+"=init")
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID
	for _, address := range []*string{&s.Server, &s.Registry} {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		*address = listener.Addr().String()
		file, err := listener.File()
		_ = listener.Close()
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	s.Server = "https://" + s.Server
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	if err := s.write(map[string]string{isolatedFile: string(encoded)}); err != nil {
		return nil, err
	}
	p, err := s.spawn("sandbox", cmd)
	if err != nil {
		return nil, fmt.Errorf("%w (a real kubelet needs the right to create namespaces)", err)
	}
	return p, p.await(ctx, func(context.Context) error {
		_, err := os.Stat(s.path(readyFile))
		return err
	})
}

func stopIsolated(p *process, dir string) {
	_ = p.cmd.Process.Kill()
	for {
		select {
		case <-p.exited:
			return
		case <-time.After(time.Second):
			thawCgroups(dir)
		}
	}
}

// RunIfIsolated never returns in the copy of the program that Start runs for a cluster with a kubelet.
func RunIfIsolated() {
	var err error
	switch stage := os.Getenv(stageVariable); {
	case stage == "init" && os.Getpid() == 1:
		err = runInit()
	case stage == "cluster" && os.Getppid() == 1:
		err = runCluster(context.Background())
	default:
		return
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// runInit reaps orphans, as PID 1 must. That would steal os/exec's children, so the cluster is another process.
func runInit() error {
	cluster, err := syscall.ForkExec("/proc/self/exe", []string{"sandbox-cluster"}, &syscall.ProcAttr{
		Env:   []string{stageVariable + "=cluster"},
		Files: []uintptr{0, 1, 2, apiFD, registryFD},
	})
	for err == nil || errors.Is(err, syscall.EINTR) {
		var pid int
		pid, err = syscall.Wait4(-1, nil, 0, nil)
		if pid == cluster {
			return errors.New("the cluster has ended")
		}
	}
	return err
}

func runCluster(ctx context.Context) error {
	var s state
	encoded, err := os.ReadFile(isolatedFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, &s); err != nil {
		return err
	}
	outsideAPI, err := inheritedListener(apiFD)
	if err != nil {
		return err
	}
	outsideRegistry, err := inheritedListener(registryFD)
	if err != nil {
		return err
	}
	if err := s.prepareMounts(); err != nil {
		return err
	}
	if err := s.prepareNetwork(); err != nil {
		return err
	}
	image, err := busyboxImage(s.busybox())
	if err != nil {
		return err
	}
	if err := serveRegistry(ctx, outsideRegistry, image); err != nil {
		return err
	}
	containerd, err := s.startContainerd()
	if err != nil {
		return err
	}
	imported := make(chan error, 1)
	go func() { imported <- s.importImages(ctx, containerd, image) }()
	s.Server = "https://127.0.0.1:6443"
	plane := &controlPlane{state: &s, apiPort: 6443, etcdPort: 2379, etcdPeerPort: 2380, apiFlags: []string{"--bind-address=0.0.0.0"}}
	if err := plane.start(ctx); err != nil {
		return err
	}
	relay.ServeTCP(outsideAPI, "127.0.0.1:6443", 0)
	if err := <-imported; err != nil {
		return err
	}
	if err := s.startNode(ctx, plane.api); err != nil {
		return err
	}
	if err := s.write(map[string]string{readyFile: ""}); err != nil {
		return err
	}
	select {}
}

func inheritedListener(fd uintptr) (net.Listener, error) {
	file := os.NewFile(fd, "listener")
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

func (s *state) prepareMounts() error {
	var err error
	mount := func(source, target, kind string, flags uintptr, options string) {
		if err == nil {
			err = syscall.Mount(source, target, kind, flags, options)
			if err != nil {
				err = fmt.Errorf("mount %s: %w", target, err)
			}
		}
	}
	// Private first, so that no mount reaches the machine; then shared anew, as the kubelet's volumes need.
	mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, "")
	mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, "")
	mount("proc", "/proc", "proc", 0, "")
	// containerd, the CNI plugins and the kubelet write to fixed paths below these.
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		if strings.HasPrefix(s.Dir, dir+"/") || strings.HasPrefix(s.Programs.Runtime, dir+"/") {
			return fmt.Errorf("with a real kubelet, neither the state nor the cache directory can be under %s", dir)
		}
		mount("tmpfs", dir, "tmpfs", 0, "mode=755")
	}
	// The kubelet rewrites these kernel settings. It gets copies, so that the machine keeps its own.
	for i, setting := range []string{
		"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
		"kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	} {
		standIn := fmt.Sprintf("/run/setting-%d", i)
		if value, unreadable := os.ReadFile("/proc/sys/" + setting); err == nil && unreadable == nil {
			err = os.WriteFile(standIn, value, 0o644)
			mount(standIn, "/proc/sys/"+setting, "", syscall.MS_BIND, "")
		}
	}
	return err
}
