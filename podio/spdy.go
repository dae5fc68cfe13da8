package podio

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

func openSPDY(ctx context.Context, config *rest.Config, address string, options ExecOptions) (*session, error) {
	upgraded, err := upgrade(ctx, config, address)
	if err != nil {
		return nil, notStarted{err} // the runtime starts the command once all of its streams are open
	}
	conn, err := spdy.NewClientConnectionWithPings(&wholeFrames{Conn: upgraded}, pingPeriod)
	if err != nil {
		return nil, err
	}
	// Closing the socket, unlike closing the SPDY connection, cannot block on a peer that does not read.
	hangUp := func() { _, _ = upgraded.Close(), conn.Close() }
	create := func(streamType string, wanted bool) (stream httpstream.Stream) {
		if wanted && err == nil {
			stream, err = createStream(ctx, conn, streamType)
		}
		return stream
	}
	statusStream, stdin := create(corev1.StreamTypeError, true), create(corev1.StreamTypeStdin, options.Stdin != nil)
	stderrStream, resize := create(corev1.StreamTypeStderr, !options.TTY), create(corev1.StreamTypeResize, options.TTY)
	if err != nil {
		hangUp()
		return nil, err
	}
	var stdoutStream httpstream.Stream
	start := func(ctx context.Context) (err error) {
		stdoutStream, err = createStream(ctx, conn, corev1.StreamTypeStdout)
		return err
	}
	receive := func(stdout, stderr io.Writer) (status []byte, err error) {
		var group errgroup.Group
		relay := func(to io.Writer, from io.Reader) func() error {
			return func() error {
				_, err := io.Copy(to, from)
				_, _ = io.Copy(io.Discard, from) // an unread stream holds up the others
				return err
			}
		}
		group.Go(relay(stdout, stdoutStream))
		if stderrStream != nil {
			group.Go(relay(stderr, stderrStream))
		}
		status, err = io.ReadAll(statusStream)
		return status, cmp.Or(err, group.Wait())
	}
	return &session{stdin: stdin, resize: resize, start: start, receive: receive, close: hangUp}, nil
}

// createStream returns when the context ends. The library waits 30 seconds for the answer, even on a closed connection.
func createStream(ctx context.Context, conn httpstream.Connection, streamType string) (httpstream.Stream, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	headers := http.Header{}
	headers.Set(corev1.StreamType, streamType)
	var stream httpstream.Stream
	created := make(chan error, 1)
	go func() {
		var err error
		stream, err = conn.CreateStream(headers)
		created <- err
	}()
	select {
	case err := <-created:
		return stream, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// upgrade goes through net/http, which honours the context and leaves the server's refusal readable.
func upgrade(ctx context.Context, config *rest.Config, address string) (net.Conn, error) {
	config.NextProtos = []string{"http/1.1"}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	direct := &http.Transport{TLSClientConfig: tlsConfig, Proxy: config.Proxy, DialContext: config.Dial, DisableKeepAlives: true}
	if direct.Proxy == nil {
		direct.Proxy = http.ProxyFromEnvironment
	}
	transport, err := rest.HTTPWrappersForConfig(config, direct)
	if err != nil {
		return nil, err
	}
	var conn net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, remotecommand.StreamProtocolV4Name) // the first with exit codes
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if stream, ok := response.Body.(io.ReadWriter); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return upgradedConn{Conn: conn, reader: stream}, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		status = metav1.Status{Code: int32(response.StatusCode), Message: response.Status + ": " + strings.TrimSpace(string(body))}
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}

// upgradedConn reads through the response, which may hold the first bytes already.
type upgradedConn struct {
	net.Conn
	reader io.Reader
}

// Close may come twice. On an error, the SPDY library would keep a goroutine for a second longer.
func (c upgradedConn) Close() error {
	_ = c.Conn.Close()
	return nil
}

// Read gives up on a connection that does not even carry the answers to pings.
func (c upgradedConn) Read(data []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(longestSilence)); err != nil {
		return 0, err
	}
	return c.reader.Read(data)
}
