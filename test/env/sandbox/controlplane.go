package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	serviceRange = "10.96.0.0/16"
	apiServiceIP = "10.96.0.1"
	nodeIP       = "10.244.0.1"
	nodeName     = "node-1"
	// componentKubeconfig reaches the API server from wherever the control plane runs.
	componentKubeconfig = "components.kubeconfig"
)

// An APIService, a webhook or a request for logs makes the API server dial Service, pod and node addresses.
// Outside a network namespace those belong to someone else, so that traffic goes to a socket that does not exist.
const egressToNowhere = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: nowhere.sock}}}
`

// controlPlane is etcd, the API server, the controller manager, the scheduler and kwok.
type controlPlane struct {
	*state
	apiPort, etcdPort, etcdPeerPort int
	apiFlags                        []string

	api       kubernetes.Interface
	apiServer *process
	others    []*process

	stopStorage func()
}

// loopbackControlPlane prepares a control plane on the machine's own network, and sets s.Server.
func loopbackControlPlane(s *state) (*controlPlane, error) {
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	s.Server = fmt.Sprintf("https://127.0.0.1:%d", ports[0])
	return &controlPlane{
		state: s, apiPort: ports[0], etcdPort: ports[1], etcdPeerPort: ports[2],
		apiFlags: []string{
			"--bind-address=127.0.0.1", "--egress-selector-config-file=" + s.path("egress.yaml"),
			"--endpoint-reconciler-type=none", // it does not listen on the address that it advertises
		},
	}, s.write(map[string]string{"egress.yaml": egressToNowhere})
}

// freePorts looks below the ephemeral range, so that no outgoing connection takes a port while its server restarts.
func freePorts(n int) ([]int, error) {
	var ports []int
	for range 1000 {
		port := 10000 + rand.IntN(20000)
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if err != nil {
			continue
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, port)
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("no free port on loopback")
}

func (c *controlPlane) start(ctx context.Context) (err error) {
	c.api, err = c.client()
	if err != nil {
		return err
	}
	if err := WriteKubeconfig(c.path(componentKubeconfig), c.config()); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	kubeconfig := "--kubeconfig=" + c.path(componentKubeconfig)
	common := []string{kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	if _, err := c.run("scheduler", c.program("kube-scheduler"), common...); err != nil {
		return err
	}
	if err := c.startKwok(ctx); err != nil {
		return err
	}
	if err := c.startStorage(ctx); err != nil {
		return err
	}
	controllers, err := c.run("controllers", c.program("kube-controller-manager"), append(common,
		"--service-account-private-key-file="+c.path("signing.key"),
		"--root-ca-file="+c.path("serving.crt"),
		"--flex-volume-plugin-dir="+c.path("volume-plugins"),
		"--node-monitor-grace-period=5m", // so that a node on a busy machine is not taken for dead
	)...)
	if err != nil {
		return err
	}
	return controllers.await(ctx, func(ctx context.Context) error {
		_, err := c.api.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (c *controlPlane) startEtcd(ctx context.Context) error {
	address := fmt.Sprintf("127.0.0.1:%d", c.etcdPort)
	etcd, err := c.run("etcd", c.Programs.Etcd,
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--log-level=error", "--quota-backend-bytes=8000000000",
		"--listen-client-urls=http://"+address, "--advertise-client-urls=http://"+address,
		fmt.Sprintf("--listen-peer-urls=http://127.0.0.1:%d", c.etcdPeerPort),
		"--watch-progress-notify-interval=5s")
	if err != nil {
		return err
	}
	return etcd.await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (c *controlPlane) startAPIServer(ctx context.Context) (err error) {
	flags := c.apiFlags
	restarting := c.apiServer != nil
	if c.Version == "1.30" { // later versions have it on
		flags = append([]string{"--feature-gates=CustomResourceFieldSelectors=true"}, flags...)
	}
	c.apiServer, err = c.spawn("apiserver", c.command(c.program("kube-apiserver"), append([]string{
		fmt.Sprintf("--etcd-servers=http://127.0.0.1:%d", c.etcdPort),
		"--secure-port=" + strconv.Itoa(c.apiPort),
		"--advertise-address=" + nodeIP,
		"--tls-cert-file=" + c.path("serving.crt"),
		"--tls-private-key-file=" + c.path("serving.key"),
		"--token-auth-file=" + c.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--allow-privileged",
		"--service-account-key-file=" + c.path("signing.key"),
		"--service-account-signing-key-file=" + c.path("signing.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=" + serviceRange,
		"--kubelet-preferred-address-types=InternalIP",
	}, flags...)...))
	if err != nil {
		return err
	}
	// Landfall retries through an outage of 30 s. Among many busy tests, a restart at normal priority takes longer.
	if restarting {
		defer c.apiServer.hurry()()
	}
	return c.apiServer.await(ctx, func(ctx context.Context) error {
		return c.api.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *controlPlane) restartAPIServer(ctx context.Context) error {
	if c.apiServer != nil {
		c.apiServer.kill()
	}
	return c.startAPIServer(ctx)
}

func (c *controlPlane) rebuild(ctx context.Context) error {
	c.stop()
	if err := os.RemoveAll(c.path("etcd")); err != nil {
		return err
	}
	return c.start(ctx)
}

func (c *controlPlane) stop() {
	if c.stopStorage != nil {
		c.stopStorage()
	}
	if c.apiServer != nil {
		c.apiServer.kill()
	}
	for _, p := range slices.Backward(c.others) {
		p.kill()
	}
	c.apiServer, c.others = nil, nil
}

func (c *controlPlane) run(name, program string, args ...string) (*process, error) {
	p, err := c.spawn(name, c.command(program, args...))
	if err == nil {
		c.others = append(c.others, p)
	}
	return p, err
}

func (s *state) program(name string) string { return filepath.Join(s.Programs.Kubernetes, name) }
