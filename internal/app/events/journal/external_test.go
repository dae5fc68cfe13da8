package journal

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// startServers starts a NATS cluster on loopback.
func startServers(t *testing.T, count int, tune func(*server.Options)) (servers []*server.Server, urls string) {
	t.Helper()
	var ports []int
	var routes, clients []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		ports, routes = append(ports, listener.Addr().(*net.TCPAddr).Port), append(routes, "nats://"+listener.Addr().String())
		check(t, listener.Close())
	}
	for i := range count {
		options := &server.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
		}
		if count > 1 {
			options.Cluster = server.ClusterOpts{Name: "hub", Host: "127.0.0.1", Port: ports[i]}
			options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		}
		tune(options)
		s, err := server.NewServer(options)
		check(t, err)
		s.Start()
		t.Cleanup(s.Shutdown)
		same(t, "ready", s.ReadyForConnections(time.Minute), true)
		servers, clients = append(servers, s), append(clients, s.ClientURL())
	}
	return servers, strings.Join(clients, ",")
}

func TestAStandbyTakesOverThroughAServerFailure(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	servers, urls := startServers(t, 3, func(*server.Options) {})
	options := Options{URL: urls, Replicas: 3}
	first := lead(t, open(t, options))
	cursor(t, first, "sink")
	for n := range 200 {
		check(t, commit(t.Context(), first, n, noise(20<<10)))
		if n == 100 {
			leader := slices.IndexFunc(servers, func(s *server.Server) bool { return s.JetStreamIsStreamLeader("$G", "LANDFALL_default_LOG") })
			servers[max(0, leader)].Shutdown()
		}
	}
	check(t, first.Flush(t.Context()))

	// The old leader is still writing while the standby takes over.
	ended := make(chan error)
	go func() {
		var err error
		for n := 200; err == nil; n++ {
			err = errors.Join(commit(t.Context(), first, n, nil), first.Flush(t.Context()))
		}
		ended <- err
	}()
	second := lead(t, open(t, options))
	if err := <-ended; !errors.Is(err, ErrTakenOver) {
		t.Fatalf("the old leader ended with %v", err)
	}
	last, err := strconv.Atoi(string(second.Load("last")["last"]))
	check(t, err)
	c := cursor(t, second, "sink")
	check(t, commit(t.Context(), second, last+1, nil))
	for n, event := range take(t, c, last+2) {
		same(t, "the event in turn", event.ID, strconv.Itoa(n))
	}
}

// The permissions are those that docs/feed.md gives.
func TestClustersShareAHubWithTheirOwnCredentials(t *testing.T) {
	t.Parallel()
	_, address := startServers(t, 1, func(options *server.Options) {
		for _, name := range []string{"east", "west"} {
			own := []string{"landfall." + name + ".>"}
			publish := slices.Clone(own)
			for _, stream := range []string{"LANDFALL_" + name + "_LOG", "LANDFALL_" + name + "_DEAD"} {
				publish = append(publish, "$JS.API.*.*."+stream, "$JS.API.STREAM.MSG.DELETE."+stream)
			}
			publish = append(publish, "$JS.API.DIRECT.GET.LANDFALL_"+name+"_LOG.>")
			options.Users = append(options.Users, &server.User{Username: name, Password: "hunter2" + name, Permissions: &server.Permissions{
				Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: own},
			}})
		}
	})
	as := func(user, password string) string {
		return strings.Replace(address, "//", "//"+user+":"+password+"@", 1)
	}
	for n, name := range []string{"east", "west"} {
		j := open(t, Options{URL: as(name, "hunter2"+name), Cluster: name})
		w := lead(t, j)
		c := cursor(t, w, "sink")
		check(t, commit(t.Context(), w, n, noise(2<<20)))
		event := take(t, c, 1)[0]
		same(t, "the cluster's own event", event.ID, strconv.Itoa(n))
		check(t, j.Bury(t.Context(), "sink", event, "no"))
		check(t, j.Resend(t.Context(), deadLetters(t, j)[0]))
	}
	for _, url := range []string{as("east", "hunter2"), as("east", "hunter2%zz"), as("east", "hunter2/x")} {
		if _, err := Open(t.Context(), Options{URL: url}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a wrong password gave %v", err)
		}
	}
}
