package sandbox

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

// kube-proxy and CoreDNS are processes in the cluster's network namespace. As pods they would start later, take
// the kubelet's time, and be evicted by a test that drains the node.

// The zeros under conntrack keep kube-proxy from writing those settings, some of which the whole machine shares.
// With masqueradeAll a reply returns through the node, so Services work whether or not the kernel filters bridges.
const proxyConfig = `apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: %q, qps: 100, burst: 200}
hostnameOverride: ` + nodeName + `
bindAddress: ` + nodeIP + `
mode: nftables
nftables: {masqueradeAll: true}
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
oomScoreAdj: 0
`

// Nothing is forwarded: a name outside the cluster does not exist.
const corefile = `cluster.local in-addr.arpa {
  bind ` + nodeIP + `
  errors
  kubernetes {
    kubeconfig %q sandbox
    pods insecure
  }
}
. {
  bind ` + nodeIP + `
  template ANY ANY {
    rcode NXDOMAIN
  }
}
`

func (s *state) startProxy() (*process, error) {
	config := fmt.Sprintf(proxyConfig, s.path(componentKubeconfig))
	if s.Version == "1.30" { // later versions have it on
		config += "featureGates: {NFTablesProxyMode: true}\n"
	}
	if err := s.write(map[string]string{"proxy.yaml": config}); err != nil {
		return nil, err
	}
	root := s.Programs.Netfilter
	cmd := s.command(s.program("kube-proxy"), "--config="+s.path("proxy.yaml"))
	cmd.Env = append(cmd.Env, "PATH="+filepath.Join(root, "usr/sbin"), "LD_LIBRARY_PATH="+toolbox.LibraryPath(root))
	return s.spawn("proxy", cmd)
}

func (s *state) startDNS() (*process, error) {
	if err := s.write(map[string]string{"Corefile": fmt.Sprintf(corefile, s.path(componentKubeconfig))}); err != nil {
		return nil, err
	}
	return s.spawn("dns", s.command(s.Programs.CoreDNS, "-conf", s.path("Corefile")))
}

// routesServices succeeds once the API server answers at its Service's address, which only kube-proxy's rules lead to.
func routesServices(ctx context.Context) error {
	// A connection that starts before the rules exist hangs for seconds, so each attempt is short.
	dialer := net.Dialer{Timeout: 200 * time.Millisecond}
	conn, err := dialer.DialContext(ctx, "tcp", apiServiceIP+":443")
	if err != nil {
		return err
	}
	return conn.Close()
}

func resolvesServices(ctx context.Context) error {
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, nodeIP+":53")
	}}
	_, err := resolver.LookupIP(ctx, "ip4", "kubernetes.default.svc.cluster.local.")
	return err
}
