package agenttest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const natsVariable = "LANDFALL_TEST_NATS_CONFIG"

// StartNATS runs a server in this process, on loopback, and returns its address. more is added to its configuration.
func StartNATS(t testing.TB, more string) string {
	t.Helper()
	s, err := startServer(writeConfig(t, more))
	Check(t, err)
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	return s.Addr().String()
}

func writeConfig(t testing.TB, more string) string {
	dir := t.TempDir()
	path := filepath.Join(dir, "nats.conf")
	Check(t, os.WriteFile(path, fmt.Appendf(nil, "listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n%s", dir, more), 0o600))
	return path
}

func startServer(config string) (*server.Server, error) {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return nil, err
	}
	options.NoSigs = true
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		return nil, fmt.Errorf("the NATS server of %s did not start", config)
	}
	return s, nil
}

// StartNATSCluster runs three servers as processes that can be killed, by name. TestMain must call ServeNATSIfAsked.
func StartNATSCluster(t testing.TB) (url string, servers map[string]*Process) {
	t.Helper()
	var routes, urls []string
	for range 3 {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		Check(t, err)
		routes = append(routes, listener.Addr().String())
		Check(t, listener.Close())
	}
	self, err := os.Executable()
	Check(t, err)
	servers = map[string]*Process{}
	for i, route := range routes {
		name := fmt.Sprint("n", i)
		config := writeConfig(t, fmt.Sprintf("server_name: %s\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}",
			name, route, strings.Join(routes, `", "nats://`)))
		servers[name] = Start(t, []string{natsVariable + "=" + config}, self)
	}
	for _, process := range servers {
		urls = append(urls, strings.TrimSpace(process.Await(t, "nats://")))
	}
	return strings.Join(urls, ","), servers
}

// ServeNATSIfAsked never returns in a copy of the test binary that StartNATSCluster has started.
func ServeNATSIfAsked() {
	config := os.Getenv(natsVariable)
	if config == "" {
		return
	}
	s, err := startServer(config)
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(s.ClientURL())
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(time.Second)
	}
	os.Exit(0)
}
