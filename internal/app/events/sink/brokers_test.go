package sink_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// certificate returns a server's configuration for 127.0.0.1, and the path of what trusts it.
func certificate(t *testing.T) (*tls.Config, string) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	return &tls.Config{Certificates: donor.TLS.Certificates}, trust(t, donor)
}

func TestNATS(t *testing.T) {
	t.Parallel()
	config, ca := certificate(t)
	settings := server.Options{
		Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
		Authorization: password, TLSConfig: config, TLSTimeout: 60,
	}
	serve := func() *server.Server {
		s, err := server.NewServer(new(settings))
		check(t, err)
		s.Start()
		t.Cleanup(s.Shutdown)
		if !s.ReadyForConnections(time.Minute) {
			t.Fatal("the server did not start")
		}
		settings.Port = s.Addr().(*net.TCPAddr).Port
		return s
	}
	s := serve()
	at := func(token string) *sink.Remote {
		return open(t, sink.Options{URL: fmt.Sprintf("nats://%s@%s/cluster.changes", token, s.Addr()), TLS: &sink.TLS{CA: ca}})
	}
	remote := at(password)
	fails(t, at("hunter2-wrong").Send(t.Context(), change("0", "web", 0)), nil, "authorization")
	fails(t, remote.Send(t.Context(), change("0", "web", 0)), nil, "no jetstream stream takes the subject cluster.changes")

	connect := func() jetstream.JetStream {
		conn, err := nats.Connect(s.ClientURL(), nats.Token(password), nats.RootCAs(ca), nats.Timeout(time.Minute))
		check(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		check(t, err)
		return js
	}
	_, err := connect().CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "CHANGES", Subjects: []string{"cluster.>"}, MaxMsgSize: 64 << 10,
	})
	check(t, err)
	check(t, remote.Send(t.Context(), change("1", "web", 0)))
	fails(t, remote.Send(t.Context(), change("large", "web", 128<<10)), sink.ErrTooLarge, "size")
	fails(t, remote.Send(t.Context(), change("huge", "web", 2<<20)), sink.ErrTooLarge, "payload")

	s.Shutdown()
	s.WaitForShutdown()
	s = serve()
	sandboxtest.Eventually(t, "the sink to connect again", func() bool { return remote.Send(t.Context(), change("1", "web", 0)) == nil })
	check(t, remote.Send(t.Context(), change("2", "web", 0)))
	neighbour := open(t, sink.Options{URL: fmt.Sprintf("nats://%s@%s/cluster.audit", password, s.Addr()), TLS: &sink.TLS{CA: ca}})
	check(t, neighbour.Send(t.Context(), change("2", "web", 0)))
	stream, err := connect().Stream(t.Context(), "CHANGES")
	check(t, err)
	var ids []string
	for sequence := range stream.CachedInfo().State.LastSeq {
		message, err := stream.GetMsg(t.Context(), sequence+1)
		check(t, err)
		ids = append(ids, idOf(t, message.Data)+" "+message.Subject+" "+message.Header.Get("Content-Type"))
	}
	const typed = " application/cloudevents+json"
	if want := []string{"1 cluster.changes" + typed, "2 cluster.changes" + typed, "2 cluster.audit" + typed}; !slices.Equal(ids, want) {
		t.Errorf("got %v, want %v", ids, want)
	}
}

func TestKafka(t *testing.T) {
	t.Parallel()
	config, ca := certificate(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(4, "changes"), kfake.TLS(config), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "user", password),
		kfake.Superuser("SCRAM-SHA-256", "user", password),
		kfake.Superuser("SCRAM-SHA-512", "user", password))
	check(t, err)
	defer broker.Close()
	hosts := strings.Join(broker.ListenAddrs(), ",")
	at := func(password, mechanism string, trusted *sink.TLS, timeout time.Duration) *sink.Remote {
		return open(t, sink.Options{
			URL: "kafka://user:" + password + "@" + hosts + "/changes?tls=true&sasl=" + mechanism, TLS: trusted, Timeout: timeout,
		})
	}
	mechanisms, names := []string{"plain", "scram-sha-256", "scram-sha-512"}, []string{"web", "api", "db", "cache", "queue"}
	for _, mechanism := range mechanisms {
		remote := at(password, mechanism, &sink.TLS{CA: ca}, 0)
		for _, name := range names {
			check(t, remote.Send(t.Context(), change(mechanism, name, 0)))
		}
		fails(t, remote.Send(t.Context(), change("huge", "web", 2<<20)), sink.ErrTooLarge, "large")
	}
	for cause, remote := range map[string]*sink.Remote{
		"sasl":        at("hunter2-wrong", "plain", &sink.TLS{CA: ca}, 500*time.Millisecond),
		"certificate": at(password, "plain", nil, 500*time.Millisecond),
	} {
		sandboxtest.Eventually(t, "an error that names the "+cause, func() bool {
			err := remote.Send(t.Context(), change("0", "web", 0))
			fails(t, err, nil, "")
			return t.Failed() || strings.Contains(strings.ToLower(err.Error()), cause)
		})
	}

	offerOldHandshake(t, broker, ca)
	out, err := exec.Command(sandboxtest.Tool(t, "kcat"), "-C", "-q", "-b", hosts, "-t", "changes", "-e", "-f", `%p %k %h %s\n`,
		"-X", "security.protocol=SASL_SSL", "-X", "ssl.ca.location="+ca, "-X", "fetch.wait.max.ms=20",
		"-X", "sasl.mechanism=PLAIN", "-X", "sasl.username=user", "-X", "sasl.password="+password).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Fatalf("kcat: %v\n%s", err, exit.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	byPartitionAndKey := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		where, body, _ := strings.Cut(line, " content-type=application/cloudevents+json ")
		byPartitionAndKey[where] = append(byPartitionAndKey[where], idOf(t, []byte(body)))
	}
	for where, ids := range byPartitionAndKey {
		if !slices.Equal(ids, mechanisms) || !strings.Contains(where, " apps/Deployment/shop/") {
			t.Errorf("%s has %v, want %v", where, ids, mechanisms)
		}
	}
	if len(byPartitionAndKey) != len(names) {
		t.Errorf("want each of %d objects in one partition:\n%s", len(names), out)
	}
}

// offerOldHandshake lists version 0 of the SASL handshake, which kfake leaves out. Debian's kcat looks for it, and
// then uses version 1.
func offerOldHandshake(t *testing.T, broker *kfake.Cluster, ca string) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(sandboxtest.Must(os.ReadFile(ca))(t))
	client := sandboxtest.Must(kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DialTLSConfig(&tls.Config{RootCAs: roots}),
		kgo.SASL(plain.Auth{User: "user", Pass: password}.AsMechanism())))(t)
	defer client.Close()
	request := &kmsg.ApiVersionsRequest{ClientSoftwareName: "test", ClientSoftwareVersion: "1"}
	keys := sandboxtest.Must(request.RequestWith(t.Context(), client))(t).ApiKeys
	isHandshake := func(key kmsg.ApiVersionsResponseApiKey) bool { return key.ApiKey == kmsg.SASLHandshake.Int16() }
	keys[slices.IndexFunc(keys, isHandshake)].MinVersion = 0
	broker.ControlKey(kmsg.ApiVersions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		response := kmsg.NewPtrApiVersionsResponse()
		response.Version, response.ApiKeys = request.GetVersion(), keys
		return response, nil, true
	})
}
